//! How a stored type is tied to the working type that it holds.
//!
//! The macros name every field and variant on both sides. So a change to a working type does not compile until
//! someone has decided, here in `format`, what it means for run folders.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value};

pub(crate) trait Stored {
    type Working;

    fn from_working(working: &Self::Working) -> Self;
    fn into_working(self) -> Self::Working;
}

/// A struct with the same fields as a working one. Fields after `unstored` get their defaults when read.
macro_rules! stored_struct {
    ($name:ident for $working:path { $($(#[$meta:meta])* $field:ident: $kind:ty,)* } $(unstored { $($other:ident),* })?) => {
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        pub(crate) struct $name {
            $($(#[$meta])* pub $field: $kind,)*
        }

        impl Stored for $name {
            type Working = $working;

            fn from_working(working: &$working) -> Self {
                Self { $($field: Stored::from_working(&working.$field),)* }
            }

            fn into_working(self) -> $working {
                $working { $($field: self.$field.into_working(),)* $($($other: Default::default(),)*)? }
            }
        }
    };
}

/// An enum with the same variants as a working one, each with at most one value. They are stored in snake case.
macro_rules! stored_enum {
    ($name:ident for $working:ty { $($variant:ident $(($value:ident: $kind:ty))?),* $(,)? }) => {
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(crate) enum $name {
            $($variant $(($kind))?,)*
        }

        impl Stored for $name {
            type Working = $working;

            fn from_working(working: &$working) -> Self {
                type Working = $working;
                match working {
                    $(Working::$variant $(($value))? => Self::$variant $((Stored::from_working($value)))?,)*
                }
            }

            fn into_working(self) -> $working {
                type Working = $working;
                match self {
                    $(Self::$variant $(($value))? => Working::$variant $(($value.into_working()))?,)*
                }
            }
        }
    };
}

/// Types that are stored as they are: plain values, and those whose form users' own files already fix.
macro_rules! stored_as_it_is {
    ($($kind:ty),* $(,)?) => {$(
        impl Stored for $kind {
            type Working = Self;

            fn from_working(working: &Self) -> Self {
                Clone::clone(working)
            }

            fn into_working(self) -> Self {
                self
            }
        }
    )*};
}

pub(super) use {stored_as_it_is, stored_enum, stored_struct};

stored_as_it_is!(bool, i32, u32, u64, usize, f64, String, Value, Map<String, Value>, BTreeSet<String>);

impl<T: Stored> Stored for Option<T> {
    type Working = Option<T::Working>;

    fn from_working(working: &Self::Working) -> Self {
        working.as_ref().map(T::from_working)
    }

    fn into_working(self) -> Self::Working {
        self.map(T::into_working)
    }
}

impl<T: Stored> Stored for Vec<T> {
    type Working = Vec<T::Working>;

    fn from_working(working: &Self::Working) -> Self {
        working.iter().map(T::from_working).collect()
    }

    fn into_working(self) -> Self::Working {
        self.into_iter().map(T::into_working).collect()
    }
}

/// A value that the working types share.
impl<T: Stored> Stored for Box<T> {
    type Working = Arc<T::Working>;

    fn from_working(working: &Self::Working) -> Self {
        Self::new(T::from_working(working))
    }

    fn into_working(self) -> Self::Working {
        Arc::new((*self).into_working())
    }
}

macro_rules! stored_map {
    ($($map:ident),*) => {$(
        impl<T: Stored> Stored for $map<String, T> {
            type Working = $map<String, T::Working>;

            fn from_working(working: &Self::Working) -> Self {
                working.iter().map(|(key, value)| (key.clone(), T::from_working(value))).collect()
            }

            fn into_working(self) -> Self::Working {
                self.into_iter().map(|(key, value)| (key, value.into_working())).collect()
            }
        }
    )*};
}

stored_map!(BTreeMap, IndexMap);
