//! An engine that thinks for a set number of tokens, and notes every token that it is asked for.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use thinkcap_engine::{Engine, Progress, Request, RequestId, Token};
use thinkcap_sampling::ModelText;
use thinkcap_store::{Close, Markers};
use thinkcap_worker::{EngineNeeds, Engines, Started};

/// How one trace goes.
#[derive(Clone, Copy, Debug)]
pub struct Course {
    pub thinking: usize,
    /// It ends its turn without closing.
    pub silent: bool,
}

#[derive(Default)]
pub struct Notes {
    /// The courses of an item's traces, handed out in the order that they are first asked for.
    pub unassigned: HashMap<String, Vec<Course>>,
    /// With the length of the prompt, by stream.
    pub courses: HashMap<u64, (usize, Course)>,
    pub thinking_tokens: u64,
    pub answer_tokens: u64,
    pub starts: u32,
    pub steps: u32,
    /// The longest run of thinking tokens that came before any request.
    pub deepest: usize,
    /// Of each request for thinking, in order: the thinking before it, and its trace's whole length.
    pub asked: Vec<(usize, usize)>,
}

type Hook = Arc<dyn Fn(u32) -> anyhow::Result<()> + Send + Sync>;

#[derive(Clone)]
pub struct Script {
    pub notes: Arc<Mutex<Notes>>,
    /// Tokens a request gains in one step.
    pub chunk: usize,
    /// Engines that differ in it write different thinking, as two servers may.
    pub voice: u8,
    /// Tokens returned past the limit, as by a server that does not enforce it.
    pub overrun: usize,
    /// Tokens by which it stops short of the limit.
    pub underrun: usize,
    /// Called with the step's number, before the step.
    pub before_step: Hook,
}

impl Default for Script {
    fn default() -> Self {
        let before_step = Arc::new(|_| Ok(()));
        Self { notes: Arc::default(), chunk: 3, voice: 0, overrun: 0, underrun: 0, before_step }
    }
}

impl Engines for Script {
    fn check(&self, _: &EngineNeeds) -> anyhow::Result<Option<usize>> {
        Ok(None)
    }

    fn start(&self, needs: &EngineNeeds) -> anyhow::Result<Started> {
        self.notes.lock().unwrap().starts += 1;
        let text = ModelText::load(needs.folder, needs.model)?;
        let markers = needs.format.markers.clone();
        let letters = text.encode("abcdefgh")?;
        let engine =
            Scripted { script: self.clone(), text, markers, letters, running: BTreeMap::new() };
        Ok(Started { engine: Box::new(engine), served: None })
    }
}

struct Scripted {
    script: Script,
    text: ModelText,
    markers: Markers,
    letters: Vec<Token>,
    running: BTreeMap<RequestId, std::vec::IntoIter<Token>>,
}

impl Scripted {
    fn think(&self, request: &Request, course: Course, done: usize) -> Vec<Token> {
        let (markers, voice) = (&self.markers, usize::from(self.script.voice));
        let end = match markers.close {
            Some(Close::Token(close)) if !course.silent => close,
            _ => markers.turn_ends[0],
        };
        let word = |at: usize| self.letters[(at + voice) % self.letters.len()];
        let limit = request.max_new as usize + self.script.overrun - self.script.underrun;
        (done..course.thinking).map(word).chain([end]).take(limit).collect()
    }

    /// A trace that ended by itself is right, and a forced answer is wrong and runs on past its box.
    fn answer(&self, request: &Request) -> Vec<Token> {
        let tail = &request.context[request.context.len().saturating_sub(40)..];
        let tail = self.text.decode(tail).unwrap();
        let (said, whole) = match tail.rsplit_once(r"is \boxed{") {
            Some((_, said)) => (said, "0} and so on, and on"),
            None => (tail.rsplit("</think>").next().unwrap(), r"So \boxed{7}."),
        };
        let ids = self.text.encode(whole.strip_prefix(said).unwrap()).unwrap();
        ids.into_iter().chain([self.markers.turn_ends[0]]).take(request.max_new as usize).collect()
    }
}

impl Engine for Scripted {
    fn context_length(&self) -> usize {
        usize::MAX
    }

    fn has_room(&self) -> bool {
        self.running.len() < 8
    }

    fn submit(&mut self, request: Request) {
        let mut notes = self.script.notes.lock().unwrap();
        let tail = &request.context[request.context.len().saturating_sub(60)..];
        let tail = self.text.decode(tail).unwrap();
        let answers = tail.contains("</think>") || tail.contains(r"\boxed{");
        let tokens = if answers {
            let tokens = self.answer(&request);
            notes.answer_tokens += tokens.len() as u64;
            tokens
        } else {
            if !notes.courses.contains_key(&request.stream) {
                let item = tail.split('#').nth(1).unwrap();
                let queue = notes.unassigned.get_mut(item).unwrap();
                queue.rotate_left(1);
                let course = *queue.last().unwrap();
                notes.courses.insert(request.stream, (request.context.len(), course));
            }
            let (prompt, course) = notes.courses[&request.stream];
            let tokens = self.think(&request, course, request.context.len() - prompt);
            notes.asked.push((request.context.len() - prompt, course.thinking));
            notes.deepest = notes.deepest.max(request.context.len() - prompt + tokens.len());
            tokens
        };
        // Thinking is counted as it is handed over, under an id that marks it.
        self.running.insert(2 * request.id + u64::from(answers), tokens.into_iter());
    }

    fn cancel(&mut self, id: RequestId) {
        self.running.retain(|marked, _| marked / 2 != id);
    }

    fn step(&mut self) -> anyhow::Result<Vec<Progress>> {
        let step = {
            let mut notes = self.script.notes.lock().unwrap();
            notes.steps += 1;
            notes.steps
        };
        (self.script.before_step)(step)?;
        let (mut notes, mut all) = (self.script.notes.lock().unwrap(), Vec::new());
        self.running.retain(|marked, left| {
            let tokens: Vec<_> = left.take(self.script.chunk).collect();
            if marked % 2 == 0 {
                let ended = self.markers.ends().any(|end| tokens.last() == Some(&end));
                notes.thinking_tokens += tokens.len() as u64 - u64::from(ended);
            }
            all.push(Progress { id: marked / 2, tokens, finished: left.len() == 0 });
            left.len() > 0
        });
        Ok(all)
    }
}
