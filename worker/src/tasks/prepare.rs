//! Pinning and checking a model and the benchmarks, before any GPU time is spent.

use std::path::{Path, PathBuf};

use serde_json::json;
use thinkcap_campaign::{ModelPin, Pair, Report, hash_json, sha256_of};
use thinkcap_crds::{Benchmark, Model};
use thinkcap_error::permanent;
use thinkcap_sampling::{ModelText, ThinkingFormat};
use thinkcap_store::records::Key;
use thinkcap_store::{Items, PairRecords, PinnedBenchmark, PinnedModel, Shard, changed};

use super::{Worker, needs};

impl Worker<'_> {
    /// Nothing is pinned until every input has passed, so that a fault can be mended in place.
    pub(super) fn prepare(&self) -> anyhow::Result<Report> {
        let (spec, model) = (&self.assignment.spec, self.model()?);
        let benchmarks = spec
            .benchmarks
            .iter()
            .map(|benchmark| self.store.read_benchmark(benchmark, &self.places));
        let benchmarks = benchmarks.collect::<anyhow::Result<Vec<_>>>()?;
        let (folder, pin) = self.fetch_model(model)?;
        let pinned = (self.check_model(model, &folder, pin, &benchmarks))
            .map_err(|error| permanent!("model {}: {error:#}", model.name))?;

        self.store.keep_tokenizer(ModelText::tokenizer_file(&folder)?)?;
        self.store.pin_model(&model.name, &pinned)?;
        let mut reports = Vec::new();
        for (Benchmark { name, .. }, (benchmark, items)) in spec.benchmarks.iter().zip(benchmarks) {
            self.store.pin_benchmark(name, &benchmark, &items)?;
            let names = Pair { model: model.name.clone(), benchmark: name.clone() };
            let pair = PairRecords::open(&self.store, spec, &names)?;
            reports.push((benchmark.pin, self.read_back(&pair, Shard::ALL, |_| {})?));
        }
        Ok(Report::Prepared {
            model: pinned.pin,
            grader: thinkcap_graders::VERSION,
            benchmarks: reports,
        })
    }

    /// The folder of the task's model, fetched if need be. It fails if the model has changed.
    pub fn model_folder(&self) -> anyhow::Result<PathBuf> {
        Ok(self.fetch_model(self.model()?)?.0)
    }

    /// Fails if the pair's benchmark has changed.
    pub(super) fn check_benchmark(&self, pair: &PairRecords) -> anyhow::Result<()> {
        let benchmarks = self.assignment.spec.benchmarks.iter();
        benchmarks
            .filter(|benchmark| benchmark.name == pair.names.benchmark)
            .try_for_each(|benchmark| self.store.read_benchmark(benchmark, &self.places).map(drop))
    }

    fn fetch_model(&self, model: &Model) -> anyhow::Result<(PathBuf, ModelPin)> {
        let before = self.store.model(&model.name)?;
        let revision = before.as_ref().and_then(|before| before.pin.revision.as_deref());
        let fetch =
            thinkcap_inputs::fetch_model(model, revision, model.endpoint.is_none(), &self.places);
        let files = self.store.runtime.block_on(fetch)?;
        let pin = ModelPin {
            revision: files.revision,
            weights: files.weights_digest,
            tokenizer: files.tokenizer_digest,
        };
        if before.is_some_and(|before| before.pin != pin) {
            return Err(changed("model", &model.name));
        }
        Ok((files.folder, pin))
    }

    fn check_model(
        &self,
        model: &Model,
        folder: &Path,
        pin: ModelPin,
        benchmarks: &[(PinnedBenchmark, Items)],
    ) -> anyhow::Result<PinnedModel> {
        let spec = &self.assignment.spec;
        let text = ModelText::load(folder, &model.thinking)?;
        let format = ThinkingFormat::find(&model.thinking, &text)?;
        let mut longest_prompt = 0;
        for (benchmark, items) in benchmarks {
            for item in items.iter()? {
                let item = item?;
                // Only multiple choice asks its samples differently.
                for sample in 0..item.options().map_or(1, |_| benchmark.pin.seeds) {
                    let prompt = format.prompt(&text, &item.ask(spec.seed, sample).prompt)?;
                    longest_prompt = longest_prompt.max(prompt.len());
                }
            }
        }
        let after_prompt = spec.budgets.all().max().unwrap_or(0) + spec.budgets.answer_tokens;
        let longest = longest_prompt + format.markers.forced.len() + after_prompt as usize;
        self.engines.check(&needs(model, folder, &text, &format, longest)?)?;
        let sampler = hash_json(&json!({
            "version": 1, "weights": pin.weights, "tokenizer": pin.tokenizer,
            "style": model.thinking.style, "open": format.open,
            "ends": format.markers.ends().collect::<Vec<_>>(),
            "sampling": model.sampling, "engine": model.engine, "seed": spec.seed,
        }));
        Ok(PinnedModel {
            tokenizer_file: sha256_of(&ModelText::tokenizer_file(folder)?),
            pin,
            sampler: Key::of(&[sampler.as_bytes()]),
            markers: format.markers,
            longest,
        })
    }
}
