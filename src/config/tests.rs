use super::provider::Kind;
use super::source::Files;
use super::table::TOP_KEYS;
use super::whole::Config;
use super::{channel, general, operations, provider};
use crate::model::Identity;

const TELEGRAM: &str = "provider = 'echo'\n[channels.telegram]\ntoken = '123:the-secret-token'\n";

fn parse_with(config: &str, dotenv: &str) -> Result<Config, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("config.toml"), config).unwrap();
    std::fs::write(folder.path().join(".env"), dotenv).unwrap();
    Config::load(Some(&folder.path().join("config.toml"))).map_err(|error| error.to_string())
}

fn identity(keys: &str) -> Identity {
    let files = Files { config: format!("[providers.{keys}"), dotenv: String::new() };
    Config::parse(Some("/etc/threadline/config.toml".into()), files).unwrap().provider_on("web").identity.clone()
}

#[test]
fn a_mistake_names_its_line_its_key_and_the_fix_but_no_secret() {
    for (config, expected) in [
        (format!("{TELEGRAM}alow = [1]"), "line 4: unknown key `alow` in [channels.telegram]; did you mean `allow`?"),
        (
            TELEGRAM.replace("token =", "tokn ="),
            "line 3: unknown key `tokn` in [channels.telegram]; did you mean `token`?",
        ),
        (TELEGRAM.replace("token'", "token"), "line 3: "),
        (TELEGRAM.replace("'123:", "123:"), "line 3: "),
        (TELEGRAM.replace("123:", "123: "), "line 3: `channels.telegram.token` should be the bot's token"),
        (
            TELEGRAM.replace("telegram", "telegrm"),
            "line 2: `channels.telegrm.kind` is missing, and the table's name is no kind (the nearest is `telegram`)",
        ),
        (format!("{TELEGRAM}allow = ['ada']"), "line 4: `channels.telegram.allow` takes people's ids"),
        (
            format!("{TELEGRAM}on_busy = 'the-secret-token'"),
            "line 4: `channels.telegram.on_busy` should be one of: steer, queue, interrupt",
        ),
        (
            format!("{TELEGRAM}sends_per_second = nan"),
            "line 4: `channels.telegram.sends_per_second` should be a number",
        ),
        (
            format!("{TELEGRAM}proxy = '${{NO_SUCH_VARIABLE}}'"),
            "line 4: `channels.telegram.proxy` needs the variable NO_SUCH_VARIABLE",
        ),
        ("[sever]".into(), "line 1: unknown key `sever` at the top level; did you mean `server`?"),
        (
            "provider = 'clod'".into(),
            "line 1: `provider` should be one of: auto, claude, codex, echo, gemini; did you mean `claude`?",
        ),
        ("\n[providers.x]\nkind = 'openai'".into(), "line 2: `providers.x.model` is missing"),
        (
            "[providers.claude]\napi_key = 'the-secret-token'".into(),
            "line 2: `providers.claude.api_key` is no key of a provider of kind claude",
        ),
        (
            "[providers.claude]\ncommand = 'npx claude'".into(),
            "line 2: `providers.claude.command` should have each argument as an item",
        ),
    ] {
        let mistake = parse_with(&config, "").err().unwrap_or_else(|| panic!("accepted: {config}"));
        assert!(mistake.contains(expected) && !mistake.contains("secret-token"), "{mistake}");
    }
    let mistake = parse_with("", "A=1\nB=the secret-token\n").err().unwrap();
    assert!(mistake.contains(".env, line 2") && !mistake.contains("secret-token"), "{mistake}");
}

#[test]
fn a_config_as_people_save_it_means_the_same() {
    let clean = parse_with(&format!("{TELEGRAM}allow = [1001, 1002, '@ada']\non_busy = 'queue'"), "").unwrap();
    let messy = "\u{feff}Provider = ' Echo'\r\n[server]\r\napi_token = '${NO_SUCH_VARIABLE}'\r\n[channels.Telegram]\r\ntoken = ' ${TOKEN_IN_DOTENV} '\r\n\
                 allow = ['1001, 1002', ' @Ada']\r\non-busy = 'QUEUE'\r\n";
    let messy = parse_with(messy, "\u{feff}# the bot\r\nexport TOKEN_IN_DOTENV=\"123:the-secret-token\"\r\n").unwrap();
    let (clean, messy) = (&clean.channels["telegram"], &messy.channels["telegram"]);
    assert!(clean.settings == messy.settings);
    assert_eq!((&clean.allow, clean.chats.rules.on_busy), (&messy.allow, messy.chats.rules.on_busy));
}

#[test]
fn identity_ignores_spelling_secrets_and_the_rest_of_env() {
    let claude = identity(
        "claude]\nworkspace = 'app'\nenv = { ANTHROPIC_BASE_URL = 'http://host/v1', ANTHROPIC_API_KEY = 'one' }",
    );
    let same = "renamed]\nkind = 'Claude'\ncommand = ['claude']\npermissions = 'all'\nworkspace = '/etc/threadline/x/../app/'\n\
                env = { DEBUG = 1, ANTHROPIC_API_KEY = 'two', ANTHROPIC_BASE_URL = 'HTTP://user:password@HOST:80/v1/' }";
    assert_eq!(claude, identity(same));
    for (old, new, field) in [
        ("HOST:80", "other", "ANTHROPIC_BASE_URL"),
        ("DEBUG", "ANTHROPIC_MODEL", "ANTHROPIC_MODEL"),
        ("['claude']", "['claude', '--bare']", "command"),
        ("app/", "web", "workspace"),
        ("permissions", "instructions", "instructions"),
        ("permissions", "model", "model"),
    ] {
        let changes = claude.changes_to(&identity(&same.replace(old, new)));
        assert_eq!(changes.iter().map(|change| change.field.as_str()).collect::<Vec<_>>(), [field]);
    }
    assert_eq!(identity("a]\nkind = 'echo'"), identity("b]\nkind = 'echo'"));
}

#[test]
fn the_reference_has_every_key() {
    let reference = include_str!("../../docs/admins/config.md");
    let provider_keys = [provider::COMMON_KEYS, provider::AGENT_KEYS, provider::OPENAI_KEYS].concat();
    let keys = [
        TOP_KEYS,
        general::SERVER_KEYS,
        general::CONVERSATION_KEYS,
        general::POOL_KEYS,
        &provider_keys,
        channel::COMMON_KEYS,
        general::TRANSCRIPTION_KEYS,
        operations::BUDGET_KEYS,
        operations::RETENTION_KEYS,
        operations::STORE_KEYS,
        operations::LOG_KEYS,
    ];
    let pages = [
        include_str!("../../docs/admins/platforms/telegram.md"),
        include_str!("../../docs/admins/platforms/feishu.md"),
        include_str!("../../docs/admins/platforms/dingtalk.md"),
        include_str!("../../docs/admins/platforms/slack.md"),
        include_str!("../../docs/admins/platforms/discord.md"),
        include_str!("../../docs/admins/platforms/matrix.md"),
        include_str!("../../docs/admins/platforms/wecom.md"),
    ];
    for (platform, page) in threadline_channels::PLATFORMS.iter().zip(pages) {
        platform.keys.iter().for_each(|key| assert!(page.contains(&format!("`{}`", key.name)), "{}", key.name));
    }
    for key in super::kubernetes::KEYS {
        assert!(include_str!("../../docs/admins/kubernetes.md").contains(&format!("`{key}`")), "{key}");
    }
    for key in keys.concat() {
        assert!(reference.contains(&format!("`{key}`")) || reference.contains(&format!("`[{key}")), "{key}");
    }
}

#[test]
fn the_shipped_config_is_valid_with_its_examples_switched_on() {
    let shipped = include_str!("../../config.toml");
    let (head, examples) = shipped.split_at(shipped.find("# [providers").unwrap());
    let config =
        parse_with(&format!("{head}{}", format!("\n{examples}").replace("\n# ", "\n")), "TELEGRAM_BOT_TOKEN=1:a")
            .unwrap();
    assert_eq!((config.channels.len(), config.providers.backend("local").unwrap().kind), (1, Kind::OpenAi));
}
