//! The `logweir` binary, which only calls the library.

fn main() -> std::process::ExitCode {
    logweir::main()
}
