//! Records and a campaign's documents: writing them, reading them back, and verifying them.
//!
//! Functions here block. They reach the store through a Tokio handle, so call them from a thread
//! that is not running async code.

mod campaign;
mod capped;
mod catalog;
mod items;
mod lease;
mod losses;
mod objects;
mod pair;
mod pins;
mod prompts;
pub mod records;
mod recount;
mod reread;
mod rows;
mod state;
mod summaries;
pub mod tokenizer;
mod transcripts;
mod unsampled;
mod verify;

pub use campaign::CampaignStore;
pub use items::Items;
pub use lease::{Lease, RENEWAL};
pub use losses::check_records;
pub use pair::{OpenItem, PairRecords, Shard};
pub use pins::{Close, GraderClose, HashedFolder, Markers, PinnedBenchmark, PinnedModel, changed};
pub use prompts::{Prompt, PromptWriter};
pub use reread::reread;
pub use rows::{Row, Rows};
pub use state::{SavedState, SpendFile};
pub use summaries::Summaries;
pub use verify::{Verified, verify};

/// A token id of the model's own tokenizer.
pub type Token = u32;
