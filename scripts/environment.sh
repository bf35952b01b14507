# Sourced by the other scripts: installs gencuda into .venv, with a CUDA compiler if the machine has none.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
venv=$PWD/.venv

# Runs `pip install ARGUMENT...`, unless it has succeeded since the requirements last changed.
install_once() {
  local done
  done=$venv/installed-$({ cat pyproject.toml requirements-dev.txt; echo "$@"; } | cksum | cut -d' ' -f1)
  [ -e "$done" ] || { "$venv/bin/python" -m pip install --quiet "$@" && touch "$done"; }
}

# Installs conda-forge packages into .venv/FOLDER: conda_once FOLDER PACKAGE...
conda_once() {
  [ -e "$venv/$1/installed" ] ||
    { micromamba create --quiet --yes --prefix "$venv/$1" --channel conda-forge "${@:2}" && touch "$venv/$1/installed"; }
}

[ -x "$venv/bin/pip" ] || "${PYTHON:-python3}" -m venv "$venv"
if command -v nvcc >/dev/null || [ -n "${CUDACXX:-}${CUDA_PATH:-}${CUDA_HOME:-}" ] || [ -x /usr/local/cuda/bin/nvcc ]; then
  install_once --editable .
else
  echo "No nvcc here: using NVIDIA's compiler wheels (about 270 MB, once)." >&2
  install_once --editable '.[cuda]'
fi
