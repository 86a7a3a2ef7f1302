//! Choices that a user makes by name.

/// A name that is none of a flag's choices.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("--{flag} is `{given}`, but must be one of {}", .choices.join(", "))]
pub struct UnknownName {
    /// The flag, without its dashes.
    pub flag: &'static str,
    /// What it was.
    pub given: String,
    /// What it may be.
    pub choices: &'static [&'static str],
}

/// Defines an enum whose variants parse, print and are saved under one spelling each.
#[doc(hidden)]
#[macro_export]
macro_rules! named {
    ($(#[$about:meta])* $kind:ident for $flag:literal {
        $($(#[$doc:meta])* $variant:ident = $name:literal,)+
    }) => {
        $(#[$about])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $kind {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)+
        }

        impl $kind {
            /// Every choice.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The name that flags and files use.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        impl std::fmt::Display for $kind {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.name())
            }
        }

        impl std::str::FromStr for $kind {
            type Err = $crate::UnknownName;

            fn from_str(text: &str) -> Result<Self, $crate::UnknownName> {
                let wanted = text.trim().to_lowercase().replace('_', "-");
                let found = Self::ALL.iter().copied().find(|choice| choice.name() == wanted);
                let choices = &[$($name),+];
                found.ok_or_else(|| $crate::UnknownName { flag: $flag, given: text.into(), choices })
            }
        }
    };
}
