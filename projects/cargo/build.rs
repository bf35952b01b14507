fn main() {
    let link = if cfg!(feature = "shared") { "link=shared" } else { "link=static" };
    let status = std::process::Command::new("gencuda")
        .args(["export", "cargo", "kernels", "-D", link])
        .status()
        .expect("gencuda is not on PATH");
    assert!(status.success(), "gencuda failed");
}
