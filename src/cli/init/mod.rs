//! `threadline init`: from nothing to a config that has been seen to work.

mod first_message;
mod new_app;
mod options;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use threadline_channels::{Finding, Form, Need, PLATFORMS, Platform, Settings};

pub use self::options::Options;
use super::output::{invocation, print};
use super::{doctor, prompt};
use crate::config::{self, Config, Kind};
use crate::model::Choice;
use crate::paths;
use crate::runtime::check::sandbox_problem;
use crate::workspace::sandbox::misplaced_config;

/// The two files, as far as they are known.
#[derive(Clone)]
struct Draft {
    path: PathBuf,
    config: String,
    dotenv: String,
}

pub async fn run(path: Option<PathBuf>, mut options: Options) -> anyhow::Result<()> {
    let path = std::path::absolute(path.or_else(config::locate).unwrap_or_else(config::usual_place))?;
    let replace = || prompt::confirm(&format!("{} exists. Replace it, and keep a copy?", path.display()), "--force");
    ensure!(
        options.force || !path.exists() || !options.yes && replace()?,
        "{} exists, and stays as it is; --force replaces it",
        path.display()
    );
    let file = path.with_file_name(".env");
    let dotenv = file
        .exists()
        .then(|| std::fs::read_to_string(&file))
        .transpose()
        .with_context(|| format!("cannot read {}", file.display()))?
        .unwrap_or_default();
    let mut draft = Draft { config: String::new(), dotenv: dotenv.trim_start_matches('\u{feff}').into(), path };
    draft.add_provider(&options).await?;
    if let Some(platform) = platform(&options)? {
        if options.qr {
            let settings = draft.network_settings(platform, &options)?;
            new_app::create(platform, settings, &mut options).await?;
        } else if platform.create_app.is_some() && options.credentials.0.is_empty() {
            print("With no app yet, run this again with --qr, which creates one from a QR code.")?;
        } else if !platform.first_steps.is_empty() && options.credentials.0.is_empty() {
            print(platform.first_steps)?;
        }
        draft = draft.with_checked_channel(platform, &options).await?;
        let admin = match &options.admin {
            Some(admin) => admin.trim().to_owned(),
            None => first_message::wait_for_admin(&draft.parse()?.channels[platform.kind], options.yes).await?,
        };
        draft.config += &format!(
            "allow = [{0}]   # who may write; a stranger gets a pairing code\nadmins = [{0}]   # who approves the agent's edits and commands\n",
            quoted(&admin)
        );
    }
    draft.add_roots(&options)?;
    let config = draft.parse()?;
    draft.save().with_context(|| format!("cannot write {}", draft.path.display()))?;
    print(&format!(
        "\nWrote {}.\nStart the gateway with `{1}`. `{1} doctor` checks the set-up, and `{1} service install` keeps it running.",
        draft.path.display(),
        invocation(&config)
    ))
}

impl Options {
    fn ask(&self, given: &Option<String>, question: &str, default: &str, flag: &str) -> anyhow::Result<String> {
        match given {
            Some(answer) => Ok(answer.trim().into()),
            None if self.yes && !default.is_empty() => Ok(default.into()),
            None => prompt::line(question, default, flag),
        }
    }

    /// A slip at the prompt is asked about again.
    fn pick<T>(
        &self,
        given: &Option<String>,
        question: &str,
        default: &str,
        flag: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> anyhow::Result<T> {
        loop {
            match read(&self.ask(given, question, default, flag)?.to_lowercase()) {
                Some(choice) => return Ok(choice),
                None => ensure!(given.is_none(), "{flag} is none of the choices. {question}"),
            }
        }
    }
}

fn platform(options: &Options) -> anyhow::Result<Option<&'static Platform>> {
    let given =
        PLATFORMS.iter().find(|platform| platform.keys.iter().any(|key| options.credentials.0.contains_key(key.name)));
    let given = given.or(PLATFORMS.iter().find(|platform| options.qr && platform.create_app.is_some()));
    let kinds = PLATFORMS.iter().map(|platform| platform.kind).collect::<Vec<_>>().join(", ");
    let named = options.channel.clone().or(given.map(|platform| platform.kind.into()));
    let default = if options.yes { "none" } else { PLATFORMS[0].kind };
    let read = |kind: &str| {
        PLATFORMS.iter().find(|platform| platform.kind == kind).map(Some).or((kind == "none").then_some(None))
    };
    options.pick(&named, &format!("Which chat platform: {kinds} or none?"), default, "--channel", read)
}

/// As a string of the config, in which nothing is expanded.
fn quoted(text: &str) -> String {
    toml::Value::from(text.replace("${", "$${")).to_string()
}

impl Draft {
    fn parse(&self) -> anyhow::Result<Config> {
        Config::from_texts(&self.path, &self.config, &self.dotenv).map_err(|mistake| anyhow::anyhow!(mistake.problem))
    }

    fn add_secret(&mut self, key: &str, variable: &str, value: &str) -> anyhow::Result<()> {
        let value = value.trim().trim_matches(['"', '\'']);
        ensure!(!value.contains(['\'', '\n']), "the {key} has a quote or a line break in it; paste it again");
        ensure!(
            std::env::var(variable).is_ok_and(|set| set == value) || std::env::var_os(variable).is_none(),
            "{variable} is set to something else in the environment, which would win over .env; unset it"
        );
        let others = self
            .dotenv
            .lines()
            .filter(|line| line.trim_start_matches("export ").split('=').next().map(str::trim) != Some(variable));
        self.dotenv = others.map(|line| format!("{line}\n")).collect::<String>() + &format!("{variable}='{value}'\n");
        self.config += &format!("{key} = \"${{{variable}}}\"\n");
        Ok(())
    }

    async fn add_provider(&mut self, options: &Options) -> anyhow::Result<()> {
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let found: Vec<_> = Kind::WELL_KNOWN
            .iter()
            .filter_map(|kind| Some((kind.name(), paths::find_program(kind.name(), &search_path)?)))
            .collect();
        found.iter().try_for_each(|(name, program)| print(&format!("Found {name} at {}", program.display())))?;
        if found.is_empty() {
            print("No agent is on PATH. `openai` is any OpenAI-compatible server, and `echo` only checks the wiring.")?;
        }
        let choices = found.iter().map(|(name, _)| format!("{name}, ")).collect::<String>() + "openai or echo";
        let default =
            if options.base_url.is_some() { "openai" } else { found.first().map_or("echo", |(name, _)| name) };
        let read = |typed: &str| Kind::named(typed).filter(|kind| *kind != Kind::Acp);
        let kind = options.pick(&options.provider, &format!("Who answers: {choices}?"), default, "--provider", read)?;
        self.config = format!(
            "# Edits apply within two seconds, and `threadline check` says what they mean.\n\
             # Any string may hold ${{NAME}}, from the environment or the .env beside this file.\n\n\
             provider = \"{0}\"\ndata_dir = {1}\n\n[server]\nlisten = {2}   # the web page and the API\n\n\
             [conversations]\non_busy = \"steer\"   # a message during a turn: steer | queue | interrupt\n\n[providers.{0}]\n",
            kind.name(),
            quoted(&self.data_dir().to_string_lossy()),
            quoted(&options.listen),
        );
        match kind {
            Kind::Echo => {}
            Kind::OpenAi => {
                let base_url = options.ask(
                    &options.base_url,
                    "The server's address?",
                    "https://api.openai.com/v1",
                    "--base-url",
                )?;
                let model = options.ask(&options.model, "The model's name?", "", "--model")?;
                self.config += &format!("base_url = {}\nmodel = {}\n", quoted(&base_url), quoted(&model));
                let key = match &options.api_key {
                    None if !options.yes => prompt::secret("Its API key, if it needs one", "--api-key")?,
                    given => given.clone().unwrap_or_default(),
                };
                if !key.trim().is_empty() {
                    self.add_secret("api_key", "MODEL_API_KEY", &key)?;
                }
            }
            _ => {
                let typed = options.ask(
                    &options.workspace,
                    "Which folder does it work in?",
                    "~/threadline-workspace",
                    "--workspace",
                )?;
                let workspace = paths::real(&paths::expand(&std::env::current_dir()?, typed.trim_matches(['"', '\''])));
                self.config += &format!(
                    "workspace = {}\npermissions = \"ask\"   # read-only | ask | edits | all\n# model = \"…\"         # changing it starts new sessions\n",
                    quoted(&workspace.to_string_lossy())
                );
                self.config += match sandbox_problem(&Config::load(None)?)
                    .await
                    .or(misplaced_config(&self.parse()?, &workspace))
                {
                    None => "sandbox = true        # the agent cannot read this file, .env or the data folder\n",
                    Some(_) => {
                        "# sandbox = true      # needs bubblewrap, on Linux, and this file in a folder of its own\n"
                    }
                };
            }
        }
        self.parse().map(drop)
    }

    /// Only whoever was asked for the workspace is asked for these, and it is fine to give none.
    fn add_roots(&mut self, options: &Options) -> anyhow::Result<()> {
        let asks = options.roots.is_empty()
            && options.workspace.is_none()
            && !options.yes
            && self.config.contains("\nworkspace = ");
        let question = "Which folder holds your repositories, as ~/code? A chat can go to any of them.";
        let typed = asks
            .then(|| prompt::line(question, "none", "--roots").ok())
            .flatten()
            .filter(|typed| !typed.eq_ignore_ascii_case("none"));
        let mut roots = Vec::new();
        for typed in options.roots.iter().chain(&typed) {
            let root = paths::real(&paths::expand(&std::env::current_dir()?, typed.trim().trim_matches(['"', '\''])));
            if !root.is_dir() {
                print(&format!(
                    "{} is no folder yet. If that is a mistake, fix `roots` in the config.",
                    root.display()
                ))?;
            }
            roots.push(quoted(&root.to_string_lossy()));
        }
        let line =
            if roots.is_empty() { "# roots = [\"~/code\"]".into() } else { format!("roots = [{}]", roots.join(", ")) };
        self.config = self.config.replacen(
            "\ndata_dir = ",
            &format!("\n{line}   # where /project and /cd may go\ndata_dir = "),
            1,
        );
        Ok(())
    }

    /// Where the conversations so far are.
    fn data_dir(&self) -> PathBuf {
        match Config::data_dir_of(&self.path) {
            Some(folder) => folder,
            None if self.path == config::usual_place() => paths::usual_data_dir(),
            None => "data".into(),
        }
    }

    /// Asks again for what was typed and does not work.
    async fn with_checked_channel(&self, platform: &Platform, options: &Options) -> anyhow::Result<Self> {
        loop {
            let mut draft = self.clone();
            let typed = draft.add_channel(platform, options)?;
            let findings = match draft.parse() {
                Ok(config) => {
                    let in_use = crate::store::is_in_use(&config.data_dir);
                    let findings = doctor::channel(&config.channels[platform.kind], in_use).await;
                    findings
                        .into_iter()
                        .map(doctor::graded)
                        .map(|(result, text)| (result, config.secrets.filter(text)))
                        .collect()
                }
                Err(mistake) => vec![doctor::graded(Finding::Failure(mistake.to_string()))],
            };
            findings.iter().try_for_each(|(result, text)| print(&format!("{result}: {text}")))?;
            match findings.iter().any(|(result, _)| *result == "FAILED") {
                // A new app's secret is shown only once.
                failed if !failed || options.qr => return Ok(draft),
                _ if typed => {}
                _ => bail!("the channel does not work, so nothing was written"),
            }
        }
    }

    /// Returns whether it had to ask.
    fn add_channel(&mut self, platform: &Platform, options: &Options) -> anyhow::Result<bool> {
        self.config += &format!("\n[channels.{}]\n", platform.kind);
        let mut typed = false;
        for key in platform.keys.iter().filter(|key| key.need == Need::Always) {
            let (question, flag) = (format!("Paste {}", key.about), format!("--{}", options::flag(key)));
            let given = options.credentials.0.get(key.name).cloned();
            typed |= given.is_none();
            if let Form::Secret(_) = key.form {
                let value = given.map_or_else(|| prompt::secret(&question, &flag), Ok)?;
                self.add_secret(key.name, &format!("{}_{}", platform.kind, key.variable).to_uppercase(), &value)?;
            } else {
                self.config += &format!("{} = {}\n", key.name, quoted(&options.ask(&given, &question, "", &flag)?));
            }
        }
        self.add_network_keys(options);
        Ok(typed)
    }

    fn add_network_keys(&mut self, options: &Options) {
        for (key, value) in [("api_url", &options.api_url), ("proxy", &options.proxy)] {
            self.config.extend(value.iter().map(|value| format!("{key} = {}\n", quoted(value))));
        }
    }

    /// How to reach the platform, read as the config reads it, for a channel that has no credentials yet.
    fn network_settings(&self, platform: &Platform, options: &Options) -> anyhow::Result<Settings> {
        let (mut draft, needed) = (self.clone(), platform.keys.iter().filter(|key| key.need == Need::Always));
        draft.config += &format!("\n[channels.{}]\n", platform.kind);
        draft.config.extend(needed.map(|key| format!("{} = \"unknown\"\n", key.name)));
        draft.add_network_keys(options);
        Ok(draft.parse()?.channels[platform.kind].settings.clone())
    }

    fn save(&self) -> std::io::Result<()> {
        std::fs::create_dir_all(self.path.parent().unwrap_or(Path::new("/")))?;
        for (file, text) in [(&self.path.with_file_name(".env"), &self.dotenv), (&self.path, &self.config)] {
            match file.exists().then(|| std::fs::read(file)).transpose()?.unwrap_or_default() {
                old if old == text.as_bytes() => continue,
                old if old.is_empty() => {}
                old => paths::create_private(&file.with_added_extension("bak"))?.write_all(&old)?,
            }
            paths::write_private(file, text)?;
        }
        Ok(())
    }
}
