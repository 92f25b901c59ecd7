//! Builds a [`Config`] in layers: the defaults, then a file, then `--set` overrides.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use common_io::files::{closest, leaves, read_settings};
use furnmove_policy::checkpoint::Checkpoint;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use crate::Config;
use crate::gpu_defaults::{RECIPE, scaled_recipe};

const DEFAULTS: &str = include_str!("../../../../configs/default.toml");
/// Optional in a file. A run's saved config always has it.
const VERSION_KEY: &str = "version";
const FORMAT_VERSION: i64 = 2;
const VERSION_1_DEFAULTS: &str = include_str!("version_1.toml");

/// A run that names one of these has chosen its own batch and schedules, so none of a GPU's defaults apply.
const BATCH_AND_SCHEDULES: [&str; 15] = [
    "rollout.worlds",
    "rollout.steps",
    "rollout.episode_steps",
    "rollout.glances",
    "imitation.steps",
    "imitation.teacher_share",
    "imitation.epochs",
    "imitation.minibatches",
    "ppo.epochs",
    "ppo.minibatches",
    "loss.imitation",
    "loss.regret",
    "loss.auxiliary",
    "loss.glances",
    "optimizer.learning_rate",
];

/// What a command asks for, before a device or a stored run has had its say.
pub struct Request {
    settings: Settings,
    /// With the CPU's defaults.
    pub config: Config,
}

impl Request {
    /// Each override is `KEY=VALUE`.
    pub fn new(file: Option<&Path>, overrides: &[String]) -> Result<Self> {
        let mut settings = Settings::defaults()?;
        if let Some(file) = file {
            settings.apply_toml(&read_settings(file)?, &file.display().to_string())?;
        }
        for assignment in overrides {
            settings.apply_override(assignment)?;
        }
        Ok(Self { config: settings.to_checked_config()?, settings })
    }

    pub fn leaves_batch_to_device(&self) -> bool {
        !BATCH_AND_SCHEDULES.iter().any(|key| self.settings.names(key))
    }

    /// For a new run on a real GPU that has so many bytes, or else on any other device.
    pub fn on(&self, gpu_memory: Option<usize>) -> Result<Config> {
        let Some(memory) = gpu_memory.filter(|_| self.leaves_batch_to_device()) else { return Ok(self.config.clone()) };
        self.filled_from(&scaled_recipe(
            &self.config,
            memory,
            self.settings.names("steps").then_some(self.config.steps),
        )?)
    }

    /// With `defaults`' values for the keys that follow the device, unless it names them.
    pub fn filled_from(&self, defaults: &Config) -> Result<Config> {
        let (mut settings, recipe, defaults) = (self.settings.clone(), RECIPE.parse()?, Table::try_from(defaults)?);
        let follows = |key: &str| leaves(&recipe).iter().any(|(other, _)| other == key) && !self.settings.names(key);
        for (key, value) in leaves(&defaults).into_iter().filter(|(key, _)| follows(key)) {
            settings.set(&key, value.clone(), "the GPU's defaults".to_owned())?;
        }
        settings.to_checked_config()
    }

    /// For going on with a run or a sweep that began with `earlier`: with that release's defaults.
    pub fn continuing(mut self, earlier: &Config) -> Result<Self> {
        self.settings.take_defaults_of(earlier.version)?;
        Ok(Self { config: self.settings.to_checked_config()?, ..self })
    }

    /// With the inputs and the depth that these weights have, where it names no others.
    pub fn suiting(mut self, Checkpoint { look, policy, .. }: &Checkpoint) -> Result<Self> {
        self.settings.default_to("look", look.name().into());
        self.settings.default_to("policy.stillness_tolerance", policy.stillness_tolerance.into());
        self.settings.default_to("policy.map", policy.map.into());
        self.settings.default_to("policy.blocks", (policy.blocks as i64).into());
        Ok(Self { config: self.settings.to_checked_config()?, ..self })
    }
}

impl Config {
    /// As [`Request::new`], with the CPU's defaults.
    pub fn resolve(file: Option<&Path>, overrides: &[String]) -> Result<Self> {
        Ok(Request::new(file, overrides)?.config)
    }

    /// Reads a stored config. Keys that it lacks get their defaults.
    pub fn from_toml(text: &str) -> Result<Self> {
        let mut settings = Settings::defaults()?;
        settings.apply_toml(text, "the stored config")?;
        settings.to_config()
    }

    pub fn to_toml(&self) -> Result<String> {
        Ok(format!("{VERSION_KEY} = {}\n{}", self.version, toml::to_string(self)?))
    }

    /// The settings that make `self` another run than `stored`, each as `key: stored -> new`.
    pub(crate) fn differences(&self, stored: &Self) -> Result<Vec<String>> {
        Ok(self.comparable_with(stored).changes_from(stored)?.into_values().collect())
    }

    /// By key, each setting that is not as in `old`, as `key: old -> new`.
    pub(crate) fn changes_from(&self, old: &Self) -> Result<BTreeMap<String, String>> {
        let (old, new) = (Table::try_from(old)?, Table::try_from(self)?);
        let changed = leaves(&old).into_iter().zip(leaves(&new)).filter(|(old, new)| old != new);
        Ok(changed.map(|((key, old), (_, new))| (key.clone(), format!("{key}: {old} -> {new}"))).collect())
    }
}

#[derive(Clone)]
struct Settings {
    version: i64,
    table: Table,
    /// Each key that was set, and where, in order.
    origins: Vec<(String, String)>,
}

impl Settings {
    fn defaults() -> Result<Self> {
        Ok(Self { version: FORMAT_VERSION, table: DEFAULTS.parse()?, origins: Vec::new() })
    }

    /// For the keys that were not set.
    fn take_defaults_of(&mut self, version: i64) -> Result<()> {
        if version == 1 {
            self.version = version;
            leaves(&VERSION_1_DEFAULTS.parse()?)
                .into_iter()
                .for_each(|(key, value)| self.default_to(&key, value.clone()));
        }
        Ok(())
    }

    fn default_to(&mut self, key: &str, value: Value) {
        if !self.names(key)
            && let Some(entry) = self.entry(key)
        {
            *entry = value;
        }
    }

    fn names(&self, key: &str) -> bool {
        self.origins.iter().any(|(named, _)| named == key)
    }

    fn to_config(&self) -> Result<Config> {
        Config::from_table(self.table.clone(), self.version).map_err(|error| anyhow!("{}", error.message()))
    }

    /// Limits that tie keys together can only be checked once every layer is in. Their messages name the keys.
    fn to_checked_config(&self) -> Result<Config> {
        let config = self.to_config()?;
        config.check().map_err(|error| {
            let message = error.to_string();
            let is_named = |key: &str| message.split([' ', ':', ';', '(', ')']).any(|word| word == key);
            match self.origins.iter().rfind(|(key, _)| is_named(key)) {
                Some((_, origin)) => error.context(origin.clone()),
                None => error,
            }
        })?;
        Ok(config)
    }

    fn apply_toml(&mut self, text: &str, source: &str) -> Result<()> {
        let mut table: Table = text.parse().context(source.to_owned())?;
        if let Some(version) = table.remove(VERSION_KEY) {
            let known = version.as_integer().is_some_and(|version| (1..=FORMAT_VERSION).contains(&version));
            ensure!(
                known,
                "{source}: {VERSION_KEY}: this release reads configs up to version {FORMAT_VERSION}, not {version}"
            );
            self.take_defaults_of(version.as_integer().unwrap_or(FORMAT_VERSION))?;
        }
        if let Some(key) = ["axes", "arms"].into_iter().find(|key| table.contains_key(*key)) {
            let line = line_of(text, key).unwrap_or(1);
            bail!("{source}: line {line}: unknown key `{key}`; if this is a sweep, run it with `furnmove sweep`");
        }
        for (key, value) in leaves(&table) {
            self.set(&key, value.clone(), format!("{source}: line {}", line_of(text, &key).unwrap_or(1)))?;
        }
        Ok(())
    }

    fn apply_override(&mut self, assignment: &str) -> Result<()> {
        let origin = format!("--set {assignment}");
        let (key, text) = assignment.split_once('=').with_context(|| format!("{origin}: expected KEY=VALUE"))?;
        let (key, text) = (key.trim(), text.trim());
        // Shells eat quotes, so text may come bare.
        let wants_text = self.entry(key).is_some_and(|current| current.is_str());
        let parsed = text.parse::<Value>().ok().filter(|value| value.is_str() || !wants_text);
        self.set(key, parsed.unwrap_or_else(|| Value::String(text.to_owned())), origin)
    }

    fn entry(&mut self, key: &str) -> Option<&mut Value> {
        match key.split_once('.') {
            Some((section, name)) => self.table.get_mut(section)?.get_mut(name),
            None => self.table.get_mut(key).filter(|value| !value.is_table()),
        }
    }

    fn set(&mut self, key: &str, value: Value, origin: String) -> Result<()> {
        let Some(entry) = self.entry(key) else { bail!("{origin}: unknown key `{key}`; {}", self.suggestion(key)) };
        *entry = if entry.is_integer() || value.is_array() { with_counts(value) } else { value };
        self.to_config().with_context(|| format!("{origin}: {key}"))?;
        self.origins.push((key.to_owned(), origin));
        Ok(())
    }

    fn suggestion(&self, typo: &str) -> String {
        let keys: Vec<_> = leaves(&self.table).into_iter().map(|(key, _)| key).collect();
        let name = |key: &'_ str| key.rsplit('.').next().unwrap_or_default().to_owned();
        let names: Vec<_> = keys.iter().map(|key| name(key)).collect();
        // Find the name first and the section second: a right name in the wrong section is common.
        let nearest_name = closest(&name(typo), names.iter().map(String::as_str));
        let namesakes: Vec<_> =
            keys.iter().map(String::as_str).filter(|key| Some(name(key).as_str()) == nearest_name).collect();
        let nearest = closest(typo, namesakes.iter().copied()).or(namesakes.first().copied());
        match nearest.or_else(|| closest(typo, keys.iter().map(String::as_str))) {
            Some(key) => format!("did you mean `{key}`?"),
            None => "`furnmove train --print-config` lists the keys".to_owned(),
        }
    }
}

/// `1e6` is a float to TOML. An integer serves wherever a float does, so whole numbers in lists all become integers.
fn with_counts(value: Value) -> Value {
    match value {
        Value::Float(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            Value::Integer(number as i64)
        }
        Value::Array(items) => Value::Array(items.into_iter().map(with_counts).collect()),
        other => other,
    }
}

fn line_of(text: &str, key: &str) -> Option<usize> {
    let root = DeTable::parse(text).ok()?;
    let (mut table, mut start) = (root.get_ref(), 0);
    for part in key.split('.') {
        let (name, value) = table.get_key_value(part)?;
        start = name.span().start;
        if let DeValue::Table(section) = value.get_ref() {
            table = section;
        }
    }
    Some(text[..start].matches('\n').count() + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(overrides: &[&str]) -> Result<Config, String> {
        Config::resolve(None, &overrides.iter().map(|text| text.to_string()).collect::<Vec<_>>())
            .map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn overrides_take_values_as_people_type_them() {
        let config = with(&[
            "steps=2e6",
            "policy.head=marginal",
            "ppo.discount = 1",
            "init=123",
            "loss.imitation=[[0,1],[10,0.5]]",
        ])
        .unwrap();
        assert_eq!((config.steps, config.ppo.discount, config.init.as_str()), (2_000_000, 1.0, "123"));
        assert_eq!((config.policy.mixture_size(), config.loss.imitation.at(5)), (1, 0.75));
        assert_eq!(Config::from_toml(&config.to_toml().unwrap()).unwrap(), config);
    }

    #[test]
    fn counts_may_have_an_exponent_in_lists_too() {
        let written = with(&["steps=1e17", "policy.patch_layers=[2e1]", "loss.regret=[[0,1.0],[1.5e6,0.5]]"]);
        let plain =
            with(&["steps=100000000000000000", "policy.patch_layers=[20]", "loss.regret=[[0,1],[1500000,0.5]]"]);
        assert_eq!(written.unwrap(), plain.unwrap());
        assert!(with(&["loss.regret=[[0.5,1]]"]).is_err());
    }

    #[test]
    fn mistakes_are_named() {
        for (assignment, expected) in [
            ("rollout.wrolds=8", "did you mean `rollout.worlds`?"),
            ("learning_rate=0.1", "did you mean `optimizer.learning_rate`?"),
            ("pop.epochs=2", "did you mean `ppo.epochs`?"),
            ("rollout.worlds=many", "rollout.worlds: invalid type"),
            ("rollout.worlds=0", "--set rollout.worlds=0: rollout.worlds: 0 is not between 1 and"),
            ("ppo.clip=nan", "ppo.clip: NaN is not between"),
            ("policy.head=synk", "unknown variant `synk`"),
            ("policy.patch=5", "does not divide 84"),
            ("loss.imitation=[[5,1],[5,0]]", "a later step"),
            ("ppo.minibatches=65", "--set ppo.minibatches=65: ppo.minibatches: 65 is not between 1 and rollout.worlds"),
            ("seed", "expected KEY=VALUE"),
        ] {
            let message = with(&[assignment]).unwrap_err();
            assert!(message.contains(expected), "{assignment}: {message}");
        }
    }

    #[test]
    fn a_gpus_defaults_fill_in_only_what_was_not_named() {
        let request = |assignments: &[&str]| {
            Request::new(None, &assignments.iter().map(|it| it.to_string()).collect::<Vec<_>>()).unwrap()
        };
        assert!(
            !request(&["rollout.worlds=64"]).leaves_batch_to_device()
                && !request(&["loss.glances=1"]).leaves_batch_to_device()
        );
        let asked = request(&["seed=3", "teacher.stages=7", "policy.head=marginal", "steps=4e7"]);
        let config = asked.on(Some(80 << 30)).unwrap();
        assert!(asked.leaves_batch_to_device());
        assert_eq!((config.rollout.worlds, config.teacher.stages, config.seed, config.steps), (4096, 7, 3, 40_000_000));
        assert_eq!((config.policy.mixture_size(), asked.filled_from(&config).unwrap()), (1, config));
    }

    #[test]
    fn a_file_error_names_the_line() {
        let message = format!("{:#}", Config::from_toml("seed = 1\n\n[ppo]\nclip = 0.1\ndiscont = 0.9\n").unwrap_err());
        assert_eq!(message, "the stored config: line 5: unknown key `ppo.discont`; did you mean `ppo.discount`?");
    }

    #[test]
    fn more_steps_or_other_logging_is_the_same_run() {
        let stored = with(&[]).unwrap();
        assert!(with(&["steps=5", "log.every_steps=7"]).unwrap().differences(&stored).unwrap().is_empty());
        assert_eq!(with(&["seed=3"]).unwrap().differences(&stored).unwrap(), ["seed: 0 -> 3"]);
    }
}
