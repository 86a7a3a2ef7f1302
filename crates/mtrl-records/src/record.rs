//! A record is what a file holds of one of the model's types. It has fields of its own, so that a change to
//! that type fails to compile here and cannot change a file unnoticed.

use std::collections::BTreeMap;
use std::sync::Arc;

pub trait Record {
    /// The type that it is the record of.
    type Live;

    fn of(live: &Self::Live) -> Self;

    fn restore(self) -> Self::Live;
}

/// Defines the record of a struct or of an enum, field by field under the same names.
#[macro_export]
macro_rules! record {
    ($(#[$about:meta])* $scope:vis struct $name:ident for $live:ty { $($(#[$key:meta])* $field:ident: $kind:ty,)+ }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        $(#[$about])*
        $scope struct $name { $($(#[$key])* pub $field: $kind,)+ }

        impl Record for $name {
            type Live = $live;

            fn of(live: &$live) -> Self {
                Self { $($field: Record::of(&live.$field),)+ }
            }

            fn restore(self) -> $live {
                Self::Live { $($field: self.$field.restore(),)+ }
            }
        }
    };
    ($(#[$about:meta])* $scope:vis enum $name:ident for $live:ty {
        $($variant:ident $({ $($field:ident: $kind:ty),+ })? $(($inner:ident: $wrapped:ty))?,)+
    }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "snake_case", deny_unknown_fields)]
        $(#[$about])*
        $scope enum $name { $($variant $({ $($field: $kind),+ })? $(($wrapped))?,)+ }

        impl Record for $name {
            type Live = $live;

            fn of(live: &$live) -> Self {
                type Live = $live;
                match live {
                    $(Live::$variant $({ $($field),+ })? $(($inner))? => {
                        Self::$variant $({ $($field: Record::of($field)),+ })? $((Record::of($inner)))?
                    })+
                }
            }

            fn restore(self) -> $live {
                match self {
                    $(Self::$variant $({ $($field),+ })? $(($inner))? => {
                        Self::Live::$variant $({ $($field: $field.restore()),+ })? $(($inner.restore()))?
                    })+
                }
            }
        }
    };
}

/// Types that are their own records: plain values, and those whose crates promise their saved form.
#[macro_export]
macro_rules! verbatim {
    ($($kind:ty),+ $(,)?) => {$(
        impl Record for $kind {
            type Live = Self;

            fn of(live: &Self) -> Self {
                Clone::clone(live)
            }

            fn restore(self) -> Self {
                self
            }
        }
    )+};
}

verbatim!(
    bool,
    u32,
    u64,
    usize,
    f32,
    f64,
    [f64; 2],
    String,
    mtrl_linalg::Matrix,
    mtrl_trees::Bins,
    mtrl_trees::Tree
);
verbatim!(mtrl_exact::Method, mtrl_family::Likelihood, mtrl_family::LossKind);

impl<R: Record> Record for Vec<R> {
    type Live = Vec<R::Live>;

    fn of(live: &Self::Live) -> Self {
        live.iter().map(R::of).collect()
    }

    fn restore(self) -> Self::Live {
        self.into_iter().map(R::restore).collect()
    }
}

impl<R: Record> Record for Option<R> {
    type Live = Option<R::Live>;

    fn of(live: &Self::Live) -> Self {
        live.as_ref().map(R::of)
    }

    fn restore(self) -> Self::Live {
        self.map(R::restore)
    }
}

impl<R: Record<Live: Sized>> Record for Box<R> {
    type Live = Arc<R::Live>;

    fn of(live: &Self::Live) -> Self {
        Box::new(R::of(live))
    }

    fn restore(self) -> Self::Live {
        Arc::new((*self).restore())
    }
}

impl<R: Record> Record for BTreeMap<String, R> {
    type Live = BTreeMap<String, R::Live>;

    fn of(live: &Self::Live) -> Self {
        live.iter().map(|(name, value)| (name.clone(), R::of(value))).collect()
    }

    fn restore(self) -> Self::Live {
        self.into_iter().map(|(name, value)| (name, value.restore())).collect()
    }
}
