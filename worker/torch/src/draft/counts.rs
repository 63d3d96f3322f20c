//! Which tokens followed which contexts, in a hash table of fixed size.

use anyhow::Result;
use thinkcap_engine::Token;

use crate::cpu::Buffer;

const SLOTS_FOR_A_TOKEN: usize = 256;
const MOST_SLOTS: usize = 1 << 22;
/// Counts are halved when their total passes this, so that old text fades.
const MOST_SEEN: u32 = 255;

/// A context's slot. Each word has a count in its low byte. The first has the rest of the context's
/// hash and the total, and the others have tokens, the latest first.
type Slot = [u32; 4];

pub struct Counts {
    slots: Buffer<Slot>,
}

/// What has followed one context.
#[derive(Clone, Copy, Default)]
pub struct Followers(Slot);

impl Followers {
    /// How often the context was seen.
    pub fn total(&self) -> u32 {
        self.0[0] & 0xff
    }

    /// Up to three tokens with their counts, the latest first.
    pub fn tokens(&self) -> impl Iterator<Item = (Token, u32)> {
        self.0[1..].iter().map(|word| (word >> 8, word & 0xff)).filter(|&(_, count)| count > 0)
    }
}

impl Counts {
    pub const BYTES: usize = MOST_SLOTS * size_of::<Slot>();

    /// A model with a short context gets a small table.
    pub fn new(context_length: usize) -> Result<Self> {
        let slots = context_length.saturating_mul(SLOTS_FOR_A_TOKEN).min(MOST_SLOTS);
        Ok(Self { slots: Buffer::new(slots.next_power_of_two())? })
    }

    pub fn get(&self, context: u64) -> Followers {
        let slot = self.slots[self.place(context)];
        if slot[0] & !0xff == check(context) { Followers(slot) } else { Followers::default() }
    }

    /// Counts `token` after `context`, and says whether the context is new. A new context pushes out
    /// the one in its slot, and a new token pushes out the rarest.
    pub fn add(&mut self, context: u64, token: Token) -> bool {
        let Followers([head, mut words @ ..]) = self.get(context);
        let mut total = head & 0xff;
        if total == MOST_SEEN {
            total /= 2;
            words = words.map(|word| word & !0xff | ((word & 0xff) / 2));
        }
        let known = words.iter().position(|word| word >> 8 == token);
        let rarest = || (0..words.len()).rev().min_by_key(|&index| words[index] & 0xff);
        let index = known.or_else(rarest).unwrap_or_default();
        let word = known.map_or(token << 8, |index| words[index]) + 1;
        let [first, second, third] = words;
        let place = self.place(context);
        self.slots[place] = [
            check(context) | (total + 1),
            word,
            if index == 0 { second } else { first },
            if index == 2 { second } else { third },
        ];
        total == 0
    }

    fn place(&self, context: u64) -> usize {
        context as usize & (self.slots.len() - 1)
    }
}

fn check(context: u64) -> u32 {
    (context >> 32) as u32 & !0xff
}
