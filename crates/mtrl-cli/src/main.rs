//! The `mtrl` command. The Python package has another entry to the same code.

fn main() -> std::process::ExitCode {
    mtrl_cli::run(std::env::args_os()).into()
}
