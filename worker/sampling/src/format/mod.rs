//! How a model's thinking opens, ends, is forced and is answered.

mod close;
mod detect;

use anyhow::{Context, bail, ensure};
use detect::{Block, Source};
use thinkcap_crds::{GraderKind, Thinking, ThinkingStyle};
use thinkcap_engine::Token;
use thinkcap_graders::{Ending, code, judge};
use thinkcap_inputs::Question;
use thinkcap_store::{Close, GraderClose, Markers, PinnedModel};

use crate::ModelText;
use crate::cap::{Cut, End};

const LEAD: &str = r"The final answer is \boxed{";
/// What a Prompted model is asked once its thinking has ended.
const FOLLOW_UP: &str = "Now give only the final answer.";

/// How a model's thinking opens, ends, is forced and is answered.
pub struct ThinkingFormat {
    /// Added to a prompt that does not end with it.
    pub open: String,
    /// The text of a control token in a question is encoded as ordinary text.
    pub escapes: bool,
    /// The part that records are read with.
    pub markers: Markers,
}

impl ThinkingFormat {
    /// From the manifest, and from the model's files for whatever the manifest leaves out.
    pub fn find(thinking: &Thinking, text: &ModelText) -> anyhow::Result<Self> {
        match thinking.style {
            ThinkingStyle::Native => Self::native(thinking, text),
            ThinkingStyle::Prompted => Self::prompted(thinking, text),
        }
    }

    /// Whether the model's files suggest that it thinks between markers. Chat models of a family
    /// have its markers too, but their templates, which are elaborate, never use them.
    pub fn seems_native(text: &ModelText) -> anyhow::Result<bool> {
        let block = detect::block(text)?;
        Ok(block.is_some_and(|block| {
            block.source == Source::Template || !text.template.mentions("tools")
        }))
    }

    fn native(thinking: &Thinking, text: &ModelText) -> anyhow::Result<Self> {
        let block = Block::of(thinking, detect::block(text)?)?;
        ensure!(
            !text.template.reply_start(true)?.trim_end().ends_with(block.close.trim()),
            "its chat template ends with {:?}, so its thinking is turned off; remove that setting from \
             templateArgs or system, or set thinking.style to Prompted",
            block.close
        );
        let forced = thinking.forced_close.clone().unwrap_or_else(|| block.closing() + LEAD);
        let Some((_, lead)) = forced.rsplit_once(block.close.trim_end()) else {
            bail!("thinking.forcedClose does not close the thinking; put {:?} in it", block.close);
        };
        let close = close::of(&block.close, text)?;
        let mut turn_ends = text.turn_ends.clone();
        if let Close::Text { .. } = close {
            let inside = text.encode(&block.close)?;
            turn_ends.retain(|id| !inside.contains(id));
        }
        let markers = Markers {
            close: Some(close),
            turn_ends,
            forced: text.encode(&forced)?,
            lead: lead.to_owned(),
        };
        Ok(Self { open: block.open, escapes: true, markers })
    }

    /// A model that would think between markers starts each reply with an empty block of them.
    fn prompted(thinking: &Thinking, text: &ModelText) -> anyhow::Result<Self> {
        let block = detect::block(text)?.filter(|block| block.source == Source::Template);
        let emptied =
            |before: &str| block.as_ref().map(|block| block.emptied(before)).unwrap_or_default();
        let open = emptied(&text.template.reply_start(false)?)
            + thinking.open.as_deref().unwrap_or_default();
        let lead = thinking.forced_close.as_deref().unwrap_or(LEAD);
        let asked = text.template.after_reply(FOLLOW_UP)?;
        let forced = text.encode(&format!("{asked}{}{lead}", emptied(&asked)))?;
        let markers = Markers {
            close: None,
            turn_ends: text.turn_ends.clone(),
            forced,
            lead: lead.to_owned(),
        };
        Ok(Self { open, escapes: true, markers })
    }

    /// A grader's own forced close, which leads elsewhere than into a box. A `forcedClose` that opens no
    /// box serves every grader.
    pub fn close_for(
        &self,
        grader: GraderKind,
        text: &ModelText,
    ) -> anyhow::Result<Option<GraderClose>> {
        let usual = &self.markers.lead;
        let own = match grader {
            _ if Ending::of(usual, false) != Some(Ending::Box) => return Ok(None),
            GraderKind::Code => code::LEAD,
            GraderKind::Judge => judge::LEAD,
            _ => return Ok(None),
        };
        let inserted = text.decode(&self.markers.forced)?;
        let close = inserted
            .strip_suffix(usual.trim_start())
            .context("its tokenizer alters the forced close")?;
        let lead = usual.replace(usual.trim_start(), own);
        Ok(Some(GraderClose { grader, forced: text.encode(&format!("{close}{own}"))?, lead }))
    }

    /// The format that a campaign began with. It needs none of the model's files.
    pub fn pinned(thinking: &Thinking, model: &PinnedModel) -> Self {
        let first_releases =
            if thinking.style == ThinkingStyle::Native { detect::THINK } else { "" };
        let open = model.open.as_deref().or(thinking.open.as_deref()).unwrap_or(first_releases);
        Self { open: open.to_owned(), escapes: model.escapes, markers: model.markers.clone() }
    }

    /// All that comes before the first thinking token, as text and as ids.
    pub fn prompt(
        &self,
        text: &ModelText,
        question: &Question,
    ) -> anyhow::Result<(String, Vec<Token>)> {
        text.prompt(question, self.escapes, |prompt| {
            if prompt.trim_end().ends_with(self.open.trim_end()) { "" } else { &self.open }
        })
    }

    /// How a trace's last token ends its thinking, if it does, and how many tokens that thinking has.
    pub(crate) fn end(&self, trace: &[Token]) -> Option<(End, usize)> {
        let (last, before) = trace.split_last()?;
        let ends_turn = self.markers.turn_ends.contains(last);
        match &self.markers.close {
            Some(Close::Token(close)) if close == last => Some((End::Close, before.len())),
            Some(_) if ends_turn => Some((End::Unclosed, before.len())),
            Some(close) => close::completed(close, trace).map(|first| (End::Close, first)),
            None => ends_turn.then_some((End::Turn, before.len())),
        }
    }

    /// The first token of a close of several tokens that the trace may be in the middle of.
    pub(crate) fn closing_from(&self, trace: &[Token]) -> Option<usize> {
        close::begun(self.markers.close.as_ref()?, trace)
    }

    /// The ids between the prompt and the answer.
    pub(crate) fn context(&self, cut: Cut, trace: &[Token]) -> Vec<Token> {
        let (thinking, rest) = trace.split_at(cut.thinking_tokens as usize);
        [thinking, if cut.is_forced() { &self.markers.forced } else { rest }].concat()
    }

    /// The start of the answer that is not sampled as the answer: inserted text, or the text that the
    /// last token of the model's own close merged with.
    pub(crate) fn lead(
        &self,
        cut: Cut,
        trace: &[Token],
        text: &ModelText,
    ) -> anyhow::Result<String> {
        Ok(match &self.markers.close {
            _ if cut.is_forced() => self.markers.lead.clone(),
            Some(Close::Text { text: close, .. }) => {
                let written = text.decode(&trace[cut.thinking_tokens as usize..])?;
                written.split_once(close.trim_start()).context("a close has no text")?.1.to_owned()
            }
            _ => String::new(),
        })
    }

    /// The marker that would open the thinking again. The answer ends there, since what followed
    /// would be thinking that no budget counts.
    pub(crate) fn reopener(&self) -> Option<&str> {
        self.markers.close.as_ref().and(detect::markers_of(&self.open))
    }
}
