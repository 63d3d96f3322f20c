//! Tells an error that a retry cannot heal, such as a wrong file, from one that may pass.

/// Marks an error that running the same work again cannot heal.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Permanent(pub String);

/// An [`anyhow::Error`] that is [`Permanent`], from the arguments of `format!`.
#[macro_export]
macro_rules! permanent {
    ($($message:tt)*) => {
        anyhow::Error::new($crate::Permanent(format!($($message)*)))
    };
}

/// Whether the error or any of its causes is [`Permanent`].
pub fn is_permanent(error: &anyhow::Error) -> bool {
    error.is::<Permanent>() || error.chain().any(|cause| cause.is::<Permanent>())
}
