//! The page's logins. They are checked in memory, so that an admin can log in and out while the disk is full.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use secrecy::ExposeSecret;
use tokio::sync::{Mutex, watch};

use super::login_codes::is_younger;
use crate::config::{Config, Current};
use crate::model::{Audited, Login, StoreTrouble, digest};
use crate::random::random_token;
use crate::store::{Batch, Store};

pub const LOGIN_LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);
const USE_NOTED_EVERY: SignedDuration = SignedDuration::from_hours(1);
/// One more ends the one that has been unused for longest.
const MOST_LOGINS: usize = 100;

#[derive(Clone)]
pub struct Logins {
    store: Store,
    config: Current,
    by_id: watch::Sender<BTreeMap<String, Login>>,
    /// Held from reading a login to its commit, so that an older state never overwrites a newer one.
    saving: Arc<Mutex<()>>,
}

pub fn api_token(config: &Config) -> &str {
    config.server.api_token.as_ref().map_or("", ExposeSecret::expose_secret)
}

impl Logins {
    pub async fn load(store: Store, config: Current) -> Self {
        let all = store.logins().await.into_iter().map(|login| (login.id.clone(), login));
        Self { store, config, by_id: watch::Sender::new(all.collect()), saving: Arc::default() }
    }

    /// A restored store has a new salt, so a backup brings no revoked login back.
    fn token_mark(&self) -> String {
        digest(&[api_token(&self.config.borrow()), "login", &self.store.salt.to_string()])
    }

    fn holds(&self, login: &Login) -> bool {
        is_younger(login.at, LOGIN_LIFE) && login.token_mark == self.token_mark()
    }

    pub fn get(&self, id: &str) -> Option<Login> {
        self.by_id.borrow().get(id).filter(|login| self.holds(login)).cloned()
    }

    /// The one that was used last comes first.
    pub fn all(&self) -> Vec<Login> {
        let mut all: Vec<_> = self.by_id.borrow().values().filter(|login| self.holds(login)).cloned().collect();
        all.sort_by_key(|login| std::cmp::Reverse(login.used_at));
        all
    }

    pub fn any_takes_push(&self) -> bool {
        self.by_id.borrow().values().any(|login| login.push.is_some())
    }

    /// Returns the cookie's value.
    pub async fn begin(&self, device: String) -> anyhow::Result<String> {
        let (cookie, now) = (random_token()?, Timestamp::now());
        let login =
            Login { id: digest(&[&cookie]), at: now, used_at: now, device, token_mark: self.token_mark(), push: None };
        let (id, kept) = (login.id.clone(), self.all().into_iter().take(MOST_LOGINS - 1).collect::<Vec<_>>());
        let audited = audited("the web page", "logged in", &login);
        let mut changed = vec![id.clone()];
        self.by_id.send_modify(|all| {
            changed.extend(all.extract_if(.., |_, old| !kept.iter().any(|own| own.id == old.id)).map(|(id, _)| id));
            all.insert(id, login);
        });
        // Until the store has room, the login lasts as long as this process.
        let _ = self.save(changed, Some(audited)).await;
        Ok(cookie)
    }

    /// The id of the login that has this cookie.
    pub fn recognise(&self, cookie: &str) -> Option<String> {
        let Login { id, used_at, .. } = self.get(&digest(&[cookie]))?;
        if !is_younger(used_at, USE_NOTED_EVERY) {
            let (logins, id) = (self.clone(), id.clone());
            tokio::spawn(async move { logins.change(&id, |login| login.used_at = Timestamp::now()).await });
        }
        Some(id)
    }

    pub async fn change(&self, id: &str, change: impl FnOnce(&mut Login)) -> Result<(), StoreTrouble> {
        self.by_id.send_modify(|all| all.get_mut(id).map_or((), change));
        self.save(vec![id.into()], None).await
    }

    /// It has ended at once, even after an error. Only a restart before the store has room could then bring it back.
    pub async fn end(&self, id: &str, by: &str) -> Result<(), StoreTrouble> {
        let mut ended = None;
        self.by_id.send_modify(|all| ended = all.remove(id));
        self.save(vec![id.into()], ended.map(|login| audited(by, "ended a login", &login))).await
    }

    /// Returns once the login has been ended or has expired, or the API token has changed.
    pub async fn ended(self, id: String) {
        let (mut logins, mut config) = (self.by_id.subscribe(), self.config.clone());
        while let Some(login) = self.get(&id) {
            let left = LOGIN_LIFE - Timestamp::now().duration_since(login.at);
            tokio::select! {
                () = tokio::time::sleep(left.unsigned_abs()) => {}
                _ = logins.changed() => {}
                Ok(()) = config.changed() => {}
            }
        }
    }

    /// Removes those of an earlier API token, or they would come back with it.
    pub async fn follow_the_token(self) {
        let mut config = self.config.clone();
        loop {
            let mut ended = Vec::new();
            self.by_id
                .send_modify(|all| ended.extend(all.extract_if(.., |_, login| !self.holds(login)).map(|(id, _)| id)));
            let _ = self.save(ended, None).await;
            if config.changed().await.is_err() {
                return;
            }
        }
    }

    async fn save(&self, ids: Vec<String>, audited: Option<Audited>) -> Result<(), StoreTrouble> {
        let logins = self.clone();
        let saving = tokio::spawn(async move {
            let (_alone, mut batch) = (logins.saving.lock().await, Batch::default());
            ids.iter().for_each(|id| batch.login(id, logins.by_id.borrow().get(id)));
            audited.iter().for_each(|audited| batch.audit(audited));
            logins.store.commit(batch).await;
        });
        self.store.unless_stalled(saving).await.map(drop)
    }
}

fn audited(by: &str, action: &str, login: &Login) -> Audited {
    let detail = format!("{} ({})", login.device, &login.id[..login.id.len().min(8)]);
    Audited { at: Timestamp::now(), by: by.into(), action: action.into(), detail, conversation: None }
}
