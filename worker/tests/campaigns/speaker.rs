//! A model that answers only in its family's own format. It knows nothing of how we find that format.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use thinkcap_engine::{Engine, Progress, Request, RequestId, Token};
use thinkcap_store::tokenizer::{self, Tokenizer};
use thinkcap_worker::{EngineNeeds, Engines, Started};

use super::rig::{Rig, closes, mini};

#[derive(Clone, Default)]
pub struct Speaker {
    /// What its prompt must end with.
    pub opens: &'static str,
    /// What it writes between its thinking and its answer.
    pub closes: &'static str,
    pub ends: &'static str,
    /// Its thinking repeats the tokens of this text.
    pub filler: &'static str,
    /// What it writes after a forced close. By default the right answer.
    pub when_forced: Option<&'static str>,
    /// Every token is this one.
    pub stuck_on: Option<Token>,
    /// What it says that it serves, as an endpoint.
    pub served: Arc<Mutex<String>>,
    /// It serves another model from this step on.
    pub swaps_at: Option<u32>,
    /// The context of each request.
    pub heard: Arc<Mutex<Vec<Vec<Token>>>>,
}

impl Speaker {
    pub fn new(opens: &'static str, closes: &'static str, ends: &'static str) -> Self {
        Self { opens, closes, ends, filler: "z", ..Self::default() }
    }

    /// The miniature reasoner's format.
    pub fn usual() -> Self {
        Self::new("assistant\n<think>\n", "</think>\n\n", "<|im_end|>")
    }

    /// A campaign in which item `n` thinks for `n` tokens.
    pub fn rig(&self, items: usize) -> Rig {
        let mut rig = Rig::new(&vec![vec![closes(0)]; items], &[0, 4, 8, 12], &[24]);
        rig.engines = Some(Arc::new(self.clone()));
        rig
    }

    /// The same with a model folder of this template and tokenizer.
    pub fn rig_with(&self, items: usize, template: &str, tokenizer: &Value) -> Rig {
        let mut rig = self.rig(items);
        let folder = rig.use_weights(b"none").with_file_name("");
        let write = |file: &str, text: String| std::fs::write(folder.join(file), text).unwrap();
        write("tokenizer.json", tokenizer.to_string());
        write("chat_template.jinja", template.into());
        write(
            "tokenizer_config.json",
            json!({"bos_token": "<s>", "eos_token": self.ends}).to_string(),
        );
        ["config.json", "generation_config.json"]
            .into_iter()
            .for_each(|file| write(file, "{}".into()));
        rig
    }
}

/// The miniature reasoner's tokenizer with these added tokens for its own. As in real ones, a `>`
/// merges with some of what may follow it, and a `<` with a full stop before it.
pub fn tokenizer_with(added: &[&str]) -> Value {
    let mut tokenizer: Value =
        serde_json::from_slice(&std::fs::read(mini().join("tokenizer.json")).unwrap()).unwrap();
    let mut ids = tokenizer["model"]["vocab"].as_object().unwrap().len()..;
    for (left, right) in [(">", "Ċ"), (">", "\\"), (".", "<")] {
        tokenizer["model"]["vocab"][format!("{left}{right}")] = json!(ids.next());
        tokenizer["model"]["merges"].as_array_mut().unwrap().push(json!([left, right]));
    }
    let token = |(content, id): (&&str, usize)| {
        let special = !content.contains("think");
        json!({"id": id, "content": content, "special": special, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false})
    };
    tokenizer["added_tokens"] = added.iter().zip(ids).map(token).collect();
    tokenizer
}

pub fn tokenizer_in(folder: &Path) -> Tokenizer {
    tokenizer::parse(&std::fs::read(folder.join("tokenizer.json")).unwrap()).unwrap()
}

impl Engines for Speaker {
    fn check(&self, needs: &EngineNeeds) -> anyhow::Result<Option<usize>> {
        Ok(needs.text.settings.context_length())
    }

    fn start(&self, needs: &EngineNeeds) -> anyhow::Result<Started> {
        let served = needs.model.endpoint.as_ref().map(|_| self.served.lock().unwrap().clone());
        let engine = Speaking {
            speaker: self.clone(),
            tokenizer: tokenizer_in(needs.folder),
            running: BTreeMap::new(),
            steps: 0,
        };
        Ok(Started { engine: Box::new(engine), served })
    }
}

struct Speaking {
    speaker: Speaker,
    tokenizer: Tokenizer,
    running: BTreeMap<RequestId, std::vec::IntoIter<Token>>,
    steps: u32,
}

impl Speaking {
    fn encode(&self, text: &str) -> Vec<Token> {
        self.tokenizer.encode(text, false).unwrap().get_ids().to_vec()
    }

    /// All that it would write after this context, or `None` if that is not in its format.
    fn continuation(&self, context: &[Token]) -> Option<Vec<Token>> {
        let Speaker { opens, closes, ends, filler, when_forced, .. } = self.speaker;
        let text = |ids: &[Token]| self.tokenizer.decode(ids, false).unwrap();
        let (prompt, written) =
            (1..=context.len()).rev().map(|at| context.split_at(at)).find(|(prompt, _)| {
                text(&prompt[prompt.len().saturating_sub(64)..]).ends_with(opens)
            })?;
        let length: usize = text(prompt).rsplit('#').nth(1)?.parse().ok()?;
        let thinking = self.encode(filler).into_iter().cycle().take(length);
        let whole: Vec<_> =
            thinking.chain(self.encode(&format!("{closes}\\boxed{{7}}{ends}"))).collect();
        if let Some(rest) = whole.strip_prefix(written) {
            return Some(rest.to_vec());
        }
        let written = text(written);
        let (_, lead) = written.split_once(closes.trim_start())?;
        let answer = when_forced.or(lead.ends_with(r"\boxed{").then_some("7}."))?;
        Some(self.encode(&format!("{answer}{ends}")))
    }
}

impl Engine for Speaking {
    fn context_length(&self) -> usize {
        usize::MAX
    }

    fn has_room(&self) -> bool {
        self.running.len() < 24
    }

    fn submit(&mut self, request: Request) {
        let mut tokens = match self.speaker.stuck_on {
            Some(id) => vec![id; request.max_new as usize],
            None => self
                .continuation(&request.context)
                .unwrap_or_else(|| self.encode(&format!("?{}", self.speaker.ends))),
        };
        tokens.truncate(request.max_new as usize);
        self.speaker.heard.lock().unwrap().push(request.context);
        self.running.insert(request.id, tokens.into_iter());
    }

    fn cancel(&mut self, id: RequestId) {
        self.running.remove(&id);
    }

    fn step(&mut self) -> anyhow::Result<Vec<Progress>> {
        self.steps += 1;
        let progress = |(&id, left): (_, &mut std::vec::IntoIter<Token>)| Progress {
            id,
            tokens: left.take(3).collect(),
            finished: left.len() == 0,
        };
        Ok(self.running.iter_mut().map(progress).collect())
    }

    fn confirm(&mut self) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.speaker.swaps_at.is_none_or(|step| self.steps < step),
            "the server has changed"
        );
        Ok(())
    }
}
