use std::borrow::Cow;
use std::fmt;

use crate::Token;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};

/// The first half of a SHA-256. Stored records are found by their keys, so how a key is made can
/// never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub u128);

impl Key {
    /// Each part is hashed with its length, so that no two lists of parts collide.
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut hash = Sha256::new();
        for part in parts {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        Self(u128::from_be_bytes(*hash.finalize().first_chunk().expect("a hash has 32 bytes")))
    }

    pub fn of_ids(ids: &[Token]) -> Self {
        Self::of(&[&ids.iter().flat_map(|id| id.to_le_bytes()).collect::<Vec<u8>>()])
    }

    pub fn bytes(self) -> [u8; 16] {
        self.0.to_be_bytes()
    }

    /// As it is stored. Every line of the records has several, so this allocates nothing.
    pub fn digits(self) -> [u8; 32] {
        let bytes = self.bytes();
        std::array::from_fn(|at| {
            b"0123456789abcdef"[usize::from(bytes[at / 2] >> (4 - at % 2 * 4) & 15)]
        })
    }

    /// The random stream of whatever this key names.
    pub fn stream(self) -> u64 {
        self.0 as u64
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Text<'a>(#[serde(borrow)] Cow<'a, str>);
        let Text(text) = Text::deserialize(deserializer)?;
        // Two halves parse several times as fast as the whole.
        let half = |digits| u64::from_str_radix(digits, 16).ok().map(u128::from);
        let halves = text.split_at_checked(16).filter(|(_, low)| low.len() == 16);
        let key = halves.and_then(|(high, low)| Some(Self(half(high)? << 64 | half(low)?)));
        key.ok_or_else(|| serde::de::Error::custom("a key is 32 hex digits"))
    }
}
