//! An answer as it is sampled, and where it ends.

use thinkcap_engine::Token;
use thinkcap_graders::Ending;
use thinkcap_store::OpenItem;
use thinkcap_store::records::Key;

use crate::{ModelText, ThinkingFormat};

pub(crate) struct Reply<'a> {
    pub key: Key,
    /// The text that comes before its first token.
    pub lead: String,
    pub ending: Option<Ending>,
    pub format: &'a ThinkingFormat,
    pub text: &'a ModelText,
}

impl Reply<'_> {
    /// Adds tokens up to the end of the answer, and says whether it has ended.
    pub fn extend(&self, tokens: &[Token], open: &mut OpenItem) -> anyhow::Result<bool> {
        for &id in tokens {
            if self.format.markers.turn_ends.contains(&id) {
                return Ok(true);
            }
            open.records.extend_partial_answer(self.key, id);
            let (ids, last) = (open.records.partial_answer(self.key), self.text.decode(&[id])?);
            let is_complete = match self.ending.filter(|ending| ending.may_follow(&last)) {
                Some(ending) => ending.is_reached(&self.text(ids)?),
                None => false,
            };
            let reopens = match self.format.reopener() {
                // A marker ends with a bracket, and no token has less than a byte.
                Some(marker) if last.contains(['>', ']', '▷', char::REPLACEMENT_CHARACTER]) => {
                    self.text
                        .decode(&ids[ids.len().saturating_sub(marker.len())..])?
                        .contains(marker)
                }
                _ => false,
            };
            if is_complete || reopens {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What is graded.
    pub fn text(&self, ids: &[Token]) -> anyhow::Result<String> {
        let said = self.text.decode(ids)?;
        let reopened = self.format.reopener().and_then(|marker| said.split_once(marker));
        Ok(format!("{}{}", self.lead, reopened.map_or(&*said, |(before, _)| before)))
    }
}
