fn main() -> std::process::ExitCode {
    logweir::main()
}
