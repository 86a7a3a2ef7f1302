//! From a command's result to a message and an exit status.

use std::fmt::{self, Display};
use std::io;

use crate::output;

/// The flags are wrong, whatever the data holds.
#[derive(Debug)]
struct Usage(String);

impl Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// An error that ends the process with status 2. Any other error ends it with status 1.
pub fn usage(message: impl Display) -> anyhow::Error {
    Usage(message.to_string()).into()
}

/// Prints the error, if there is one. A reader that closed the pipe has all that it wanted.
pub fn status(result: anyhow::Result<()>) -> u8 {
    let Err(error) = result else { return 0 };
    let mut io_errors = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if io_errors.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
        return 0;
    }
    output::note(format_args!("error: {}", describe(&error)));
    let is_setting = error.downcast_ref().is_some_and(mtrl_model::Error::is_usage)
        || error.downcast_ref().is_some_and(mtrl_evaluate::Error::is_usage);
    if error.is::<Usage>() || is_setting { 2 } else { 1 }
}

/// The error and its causes, without those that an outer message already quotes.
fn describe(error: &anyhow::Error) -> String {
    let mut text = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
