name: polynomials
version: 1.0.0
subprojects: [libs/*, tools/*, apps/*]

options:
  field: {default: babybear, choices: [babybear, koalabear], help: The prime field}
  lto: {default: false, help: Optimise device code across libraries}

rdc: true
lto: $(lto)
flags: {host: [-Wall]}
