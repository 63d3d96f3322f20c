//! Pinning and checking a model and the benchmarks, before any GPU time is spent.

use std::path::PathBuf;

use anyhow::ensure;
use itertools::Itertools;
use thinkcap_campaign::{Earlier, ModelPin, ModelSize, Pair, Report, sha256_of};
use thinkcap_crds::{EngineKind, Model};
use thinkcap_error::permanent;
use thinkcap_inputs::{ModelFiles, Revisions};
use thinkcap_sampling::{ModelText, ThinkingFormat};
use thinkcap_store::{
    GraderClose, HashedFolder, Items, PairRecords, PinnedBenchmark, PinnedModel, Prompt,
    PromptWriter, Shard, changed,
};

use super::{EngineNeeds, Worker, identity};

/// Servers keep a few tokens of their context for themselves.
const SERVER_MARGIN: usize = 16;

/// What a model makes of all the campaign's questions.
#[derive(Default)]
struct Prompts {
    /// For each benchmark.
    texts: Vec<PromptWriter>,
    /// The length of the longest, and which item that is.
    longest: (usize, String),
    needs_escaping: bool,
}

impl Worker<'_> {
    /// Nothing is pinned until every input has passed, so that an error can be mended in place.
    pub(super) fn prepare(&self) -> anyhow::Result<Report> {
        let (spec, model) = (&self.assignment.spec, self.model()?);
        self.store.check()?;
        let benchmarks = spec
            .benchmarks
            .iter()
            .map(|benchmark| self.store.read_benchmark(benchmark, &self.places));
        let benchmarks = benchmarks.collect::<anyhow::Result<Vec<_>>>()?;
        spec.benchmarks
            .iter()
            .zip(&benchmarks)
            .try_for_each(|(listed, read)| self.check_grader(listed, read))?;
        let before = self.store.model(&model.name)?;
        let files = self.fetch_model(model, before.as_ref())?;
        let refused = |error: anyhow::Error| permanent!("model {}: {error:#}", model.name);

        let text = &ModelText::load(&files.tokenizer_folder, model).map_err(refused)?;
        let mut format = match &before {
            Some(pinned) => ThinkingFormat::pinned(&model.thinking, pinned),
            None => ThinkingFormat::find(&model.thinking, text).map_err(refused)?,
        };
        let prompts = self.prompts(text, &format, &benchmarks).map_err(refused)?;
        format.escapes &= prompts.needs_escaping;
        let after_prompt = spec.budgets.all().max().unwrap_or(0) + spec.budgets.answer_tokens;
        let graders = benchmarks.iter().map(|(benchmark, _)| benchmark.grader).unique();
        let closes = graders.filter_map(|grader| format.close_for(grader, text).transpose());
        let closes: Vec<_> = closes.try_collect().map_err(refused)?;
        let forced = closes
            .iter()
            .map(|close| close.forced.len())
            .fold(format.markers.forced.len(), usize::max);
        let longest = prompts.longest.0 + forced + after_prompt as usize;
        let needs =
            &EngineNeeds { spec, model, folder: &files.folder, text, format: &format, longest };
        let context = self.context(needs, &prompts).map_err(refused)?;

        let tokenizer = ModelText::tokenizer_file(&files.tokenizer_folder)?;
        let pinned = match before {
            Some(pinned) => identity::sampling(model, &pinned).map(|_| pinned)?,
            None => self.first_pin(needs, &files, sha256_of(&tokenizer), closes)?,
        };
        self.store.keep_tokenizer(tokenizer)?;
        self.store.pin_model(&model.name, &pinned)?;
        if let Some(stamp) = files.stamp.clone() {
            let folder = HashedFolder { stamp, weights: files.weights_digest.clone() };
            self.store.keep_hashed_folder(&model.name, &folder)?;
        }
        pinned
            .pin
            .served
            .iter()
            .try_for_each(|served| self.store.pin_server(&model.name, served))?;
        let mut reports = Vec::new();
        for ((listed, (benchmark, items)), texts) in
            spec.benchmarks.iter().zip(benchmarks).zip(prompts.texts)
        {
            self.store.pin_benchmark(&listed.name, &benchmark, &items)?;
            let names = Pair { model: model.name.clone(), benchmark: listed.name.clone() };
            self.store.keep_prompts(&names, texts)?;
            let pair = PairRecords::open(&self.store, spec, &names)?;
            reports.push((benchmark.pin, self.read_back(&pair, Shard::ALL, |_| {})?));
        }
        let size = Some(ModelSize { context: context as u32, weight_bytes: files.weight_bytes });
        Ok(Report::Prepared {
            model: pinned.pin,
            grader: thinkcap_graders::VERSION,
            benchmarks: reports,
            size,
            earlier: Earlier {
                frozen: self.store.freeze_time(),
                spent: self.store.spend()?.of_model(spec, &model.name),
            },
        })
    }

    /// The folder of the task's model, fetched if need be. It fails if the model has changed.
    pub fn model_folder(&self) -> anyhow::Result<PathBuf> {
        let model = self.model()?;
        Ok(self.fetch_model(model, self.store.model(&model.name)?.as_ref())?.folder)
    }

    /// Fails if the pair's benchmark has changed.
    pub(super) fn check_benchmark(&self, pair: &PairRecords) -> anyhow::Result<()> {
        let benchmarks = self.assignment.spec.benchmarks.iter();
        benchmarks
            .filter(|benchmark| benchmark.name == pair.names.benchmark)
            .try_for_each(|benchmark| self.store.read_benchmark(benchmark, &self.places).map(drop))
    }

    /// Fails if the files are not the pinned ones.
    pub(super) fn fetch_model(
        &self,
        model: &Model,
        pinned: Option<&PinnedModel>,
    ) -> anyhow::Result<ModelFiles> {
        let pin = pinned.map(|pinned| &pinned.pin);
        let hashed = self.store.hashed_folder(&model.name);
        let revisions = pin.map(|pin| Revisions {
            model: pin.revision.as_deref(),
            tokenizer: pin.tokenizer_revision.as_deref(),
            hashed: hashed.as_ref().map(|folder| (&*folder.stamp, &*folder.weights)),
        });
        let fetch = thinkcap_inputs::fetch_model(
            model,
            revisions.unwrap_or_default(),
            model.endpoint.is_none(),
            &self.places,
        );
        let files = self.store.runtime.block_on(fetch)?;
        if pin.is_some_and(|pin| {
            (&pin.weights, &pin.tokenizer) != (&files.weights_digest, &files.tokenizer_digest)
        }) {
            return Err(changed("model", &model.name));
        }
        Ok(files)
    }

    /// An endpoint is asked here what it serves. That costs us no GPU time.
    fn first_pin(
        &self,
        needs: &EngineNeeds,
        files: &ModelFiles,
        tokenizer_file: String,
        closes: Vec<GraderClose>,
    ) -> anyhow::Result<PinnedModel> {
        let EngineNeeds { model, text, format, longest, .. } = *needs;
        let pin = ModelPin {
            revision: files.revision.clone(),
            weights: files.weights_digest.clone(),
            tokenizer: files.tokenizer_digest.clone(),
            tokenizer_revision: files.tokenizer_revision.clone(),
            served: if model.endpoint.is_some() { self.engines.start(needs)?.served } else { None },
            sampling: Some(model.sampling.or(text.settings.sampling())),
        };
        let (markers, open, escapes) =
            (format.markers.clone(), Some(format.open.clone()), format.escapes);
        Ok(PinnedModel {
            sampler: identity::sampler(needs, &pin),
            pin,
            markers,
            closes,
            open,
            escapes,
            tokenizer_file,
            longest,
        })
    }

    fn prompts(
        &self,
        text: &ModelText,
        format: &ThinkingFormat,
        benchmarks: &[(PinnedBenchmark, Items)],
    ) -> anyhow::Result<Prompts> {
        let (spec, mut prompts) = (&self.assignment.spec, Prompts::default());
        for (listed, (benchmark, items)) in spec.benchmarks.iter().zip(benchmarks) {
            let mut texts = PromptWriter::new()?;
            for item in items.iter()? {
                let item = item?;
                let name = || format!("item {:?} of {}", item.id, listed.name);
                // Only multiple choice asks its samples differently.
                for sample in 0..item.options().map_or(1, |_| benchmark.pin.seeds) {
                    let question = item.ask(spec.seed, sample);
                    let (prompt, ids) = format.prompt(text, &question)?;
                    ensure!(
                        ids.iter()
                            .chain(&format.markers.forced)
                            .all(|&id| (id as usize) < text.embedding_rows),
                        "the prompt of {} has token ids beyond the {} of its embedding; use the \
                         tokenizer that belongs to these weights",
                        name(),
                        text.embedding_rows
                    );
                    prompts.needs_escaping |= text.needs_escaping(&question);
                    if ids.len() > prompts.longest.0 {
                        prompts.longest = (ids.len(), name());
                    }
                    texts.add(&Prompt {
                        item: item.id.clone(),
                        sample: item.options().map(|_| sample),
                        text: prompt,
                    })?;
                }
            }
            prompts.texts.push(texts);
        }
        Ok(prompts)
    }

    /// The context that a server is started with. It fails if the model cannot hold the campaign.
    fn context(&self, needs: &EngineNeeds, prompts: &Prompts) -> anyhow::Result<usize> {
        let (model, longest, (prompt, item)) = (needs.model, needs.longest, &prompts.longest);
        let holds = self.engines.check(needs)?.unwrap_or(usize::MAX);
        let needed = format!(
            "the longest prompt ({prompt} tokens, {item}), the highest budget and answerTokens come to {longest}"
        );
        ensure!(
            longest <= holds,
            "its context holds {holds} tokens, but {needed}; lower budgets.targets or budgets.answerTokens"
        );
        let has_sidecar = model.engine != EngineKind::Torch && model.endpoint.is_none();
        let Some(given) = model.context_length.filter(|_| has_sidecar).map(|given| given as usize)
        else {
            return Ok(holds.min(longest + SERVER_MARGIN));
        };
        ensure!(
            given <= holds,
            "contextLength is {given}, but its context holds {holds} tokens; lower or remove it"
        );
        ensure!(longest <= given, "contextLength is {given}, but {needed}; raise or remove it");
        Ok(given)
    }
}
