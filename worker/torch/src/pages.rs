//! Who holds which page of the KV cache, and which tokens each page stands for.
//!
//! Pages form a tree in which a path from the root spells a sequence, so sequences with a common
//! prefix share its pages. A page that nobody holds stays in the tree until its memory is needed.

use std::collections::BTreeMap;

use thinkcap_engine::Token;

use crate::batch::{PAGE, PageId};

/// Idle pages are reused once the tree is this many times as large as the most that was ever held,
/// so a long run touches no more memory than a short one.
const GROWTH: usize = 2;
const SMALL_TREE: usize = 256;

#[derive(Default)]
struct Page {
    /// The tokens whose keys and values it has. Only a full page has children, and no two full
    /// siblings are alike.
    tokens: Vec<Token>,
    parent: Option<PageId>,
    children: Vec<PageId>,
    holders: usize,
    /// Its key in `idle`, while nobody holds it.
    released: u64,
}

pub struct Pages {
    capacity: usize,
    pages: Vec<Page>,
    roots: Vec<PageId>,
    /// Pages that are not in the tree.
    free: Vec<PageId>,
    /// Oldest first. Whoever holds a page holds its parent and releases that later, so the first is
    /// a leaf.
    idle: BTreeMap<u64, PageId>,
    clock: u64,
    most_held: usize,
}

/// The longest start of some tokens that the cache has.
pub struct Prefix {
    /// The last of them may match only in part.
    pages: Vec<PageId>,
    pub length: usize,
}

impl Pages {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            pages: vec![],
            roots: vec![],
            free: vec![],
            idle: BTreeMap::new(),
            clock: 0,
            most_held: 0,
        }
    }

    fn held(&self) -> usize {
        self.pages.len() - self.free.len() - self.idle.len()
    }

    /// How many more pages can be held.
    pub fn available(&self) -> usize {
        self.capacity - self.held()
    }

    pub fn find(&self, tokens: &[Token]) -> Prefix {
        let mut prefix = Prefix { pages: Vec::new(), length: 0 };
        let mut choices = &self.roots;
        for chunk in tokens.chunks(PAGE) {
            let matches =
                choices.iter().map(|&id| (common_length(&self.page(id).tokens, chunk), id));
            let Some((length @ 1.., id)) = matches.max() else { break };
            prefix.pages.push(id);
            prefix.length += length;
            if length < PAGE {
                break;
            }
            choices = &self.page(id).children;
        }
        prefix
    }

    /// How many of the prefix's full pages are held already, and so cost nothing more.
    pub fn shared(&self, prefix: &Prefix) -> usize {
        prefix.pages[..prefix.length / PAGE].iter().filter(|&&id| self.page(id).holders > 0).count()
    }

    /// Holds the prefix and returns its page table. A last page that cannot be written on in place
    /// is replaced by a new one, which `copies` fills. Enough pages must be available.
    pub fn hold(&mut self, prefix: Prefix, copies: &mut Vec<(PageId, PageId)>) -> Vec<PageId> {
        let (mut table, rest) = (prefix.pages, prefix.length % PAGE);
        let to_copy = table.pop_if(|&mut id| {
            rest > 0 && (self.page(id).holders > 0 || self.page(id).tokens.len() > rest)
        });
        table.iter().for_each(|&id| self.retain(id));
        if let Some(source) = to_copy {
            let tokens = self.page(source).tokens[..rest].to_vec();
            let copy = self.grow(&mut table);
            self.page_mut(copy).tokens = tokens;
            // The source may itself have been the page to reuse.
            copies.extend((source != copy).then_some((source, copy)));
        }
        table
    }

    /// Adds an empty page to the table. One must be available.
    pub fn grow(&mut self, table: &mut Vec<PageId>) -> PageId {
        self.most_held = self.most_held.max(self.held() + 1);
        let large = self.pages.len() >= self.capacity.min(SMALL_TREE.max(GROWTH * self.most_held));
        if self.free.is_empty() && large {
            let (_, oldest) = self.idle.pop_first().expect("the scheduler keeps a page available");
            self.discard(oldest);
        }
        let id = self.free.pop().unwrap_or_else(|| {
            self.pages.push(Page::default());
            (self.pages.len() - 1) as PageId
        });
        let parent = table.last().copied();
        *self.page_mut(id) = Page { parent, holders: 1, ..Page::default() };
        self.children_mut(parent).push(id);
        table.push(id);
        id
    }

    /// Frees the table's pages beyond its first `length` tokens. Nothing is recorded in them.
    pub fn trim(&mut self, table: &mut Vec<PageId>, length: usize) {
        table.drain(length.div_ceil(PAGE)..).rev().for_each(|id| self.discard(id));
    }

    /// Notes that the table's pages now have the keys and values of `tokens`, of which those from
    /// `start` on are new.
    pub fn record(&mut self, table: &mut [PageId], tokens: &[Token], start: usize) {
        for (index, chunk) in tokens.chunks(PAGE).enumerate().skip(start / PAGE) {
            let id = table[index];
            let page = self.page_mut(id);
            page.tokens.extend(&chunk[page.tokens.len()..]);
            if let Some(twin) = self.full_twin(id) {
                // With two alike, a search could follow the one that has not got what comes next.
                for child in std::mem::take(&mut self.page_mut(id).children) {
                    self.page_mut(child).parent = Some(twin);
                    self.page_mut(twin).children.push(child);
                }
                self.retain(twin);
                self.discard(id);
                table[index] = twin;
            }
        }
    }

    pub fn release(&mut self, table: Vec<PageId>) {
        for id in table.into_iter().rev() {
            self.clock += 1;
            let page = &mut self.pages[id as usize];
            page.holders -= 1;
            if page.holders == 0 {
                page.released = self.clock;
                self.idle.insert(self.clock, id);
            }
        }
    }

    fn full_twin(&self, id: PageId) -> Option<PageId> {
        let page = Some(self.page(id)).filter(|page| page.tokens.len() == PAGE)?;
        let siblings = page.parent.map_or(&self.roots, |parent| &self.page(parent).children);
        siblings
            .iter()
            .copied()
            .find(|&other| other != id && self.page(other).tokens == page.tokens)
    }

    fn retain(&mut self, id: PageId) {
        let page = &mut self.pages[id as usize];
        if page.holders == 0 {
            self.idle.remove(&page.released);
        }
        page.holders += 1;
    }

    fn discard(&mut self, id: PageId) {
        self.children_mut(self.page(id).parent).retain(|&other| other != id);
        self.free.push(id);
    }

    fn children_mut(&mut self, parent: Option<PageId>) -> &mut Vec<PageId> {
        parent.map_or(&mut self.roots, |id| &mut self.pages[id as usize].children)
    }

    fn page(&self, id: PageId) -> &Page {
        &self.pages[id as usize]
    }

    fn page_mut(&mut self, id: PageId) -> &mut Page {
        &mut self.pages[id as usize]
    }
}

/// The length of the longest start that both have.
pub fn common_length(left: &[Token], right: &[Token]) -> usize {
    left.iter().zip(right).take_while(|(left, right)| left == right).count()
}
