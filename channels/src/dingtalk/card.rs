//! AI cards, for a running turn's live message and for buttons.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::Method;
use serde_json::{Value, json};

use super::client::DingTalk;
use super::markup;
use crate::address::Address;
use crate::hook::sha256_hex;
use crate::inbound::{Content, Inbound, Person};
use crate::json::Loose;
use crate::outbound::{Button, Message, SendError};

/// The one that the vendor's SDK uses, so it needs no set-up.
const TEMPLATE: &str = "382e4302-551d-4880-bf29-a30acfab2e71.schema";
const VARIABLE: &str = "msgContent";
const TYPING: &str = "2";
const DONE: &str = "3";
/// Where a press reports the button's id is unverified, so the id is marked and looked for everywhere.
const MARK: &str = "threadline:";

impl DingTalk {
    pub(super) fn uses_cards(&self) -> bool {
        self.settings.or("cards", false)
    }

    fn variable(&self) -> String {
        self.settings.or("card_variable", VARIABLE.into())
    }

    pub(super) fn card_secret(&self) -> String {
        sha256_hex(&[b"threadline card secret\n", self.settings.text("client_secret").as_bytes()])[..32].into()
    }

    fn callback_route(&self) -> Option<(String, &str)> {
        let url = self.settings.hook_url.as_deref().filter(|_| self.settings.webhook && self.uses_cards())?;
        Some((format!("threadline{}", &sha256_hex(&[url.as_bytes()])[..12]), url))
    }

    /// If this fails, cards still show what to type.
    pub(super) async fn register_card_callback(&self) {
        let Some((key, url)) = self.callback_route() else { return };
        let body =
            json!({"callbackRouteKey": key, "callbackUrl": url, "apiSecret": self.card_secret(), "forceUpdate": true});
        if let Err(error) = self.api.call(Method::POST, "card/callbacks/register", &body).await {
            tracing::warn!("card buttons will not work: {}", error.cause());
        }
    }

    /// Every value is a string.
    fn card_data(&self, message: &Message<'_>) -> Value {
        let status = if message.live { TYPING } else { DONE };
        let pressable = !self.settings.webhook || self.callback_route().is_some();
        let button = |Button { label, data }: &Button| {
            json!({
                "text": markup::defuse(label),
                "color": "blue",
                "id": format!("{MARK}{data}"),
                "request": true,
            })
        };
        let buttons: Value = message.buttons.iter().flatten().filter(|_| pressable).map(button).collect();
        let layout = json!({"order": [self.variable(), "msgButtons"], "msgButtons": buttons});
        json!({
            "cardParamMap": {
                "flowStatus": status,
                self.variable(): markup::markdown(message),
                "sys_full_json_obj": layout.to_string(),
            },
        })
    }

    pub(super) async fn send_card(&self, to: &Address, message: &Message<'_>) -> Result<String, SendError> {
        let route = self.route(to);
        // A press names nothing but the card, so the card's id holds its chat.
        let kind = if route.group { 'g' } else { 'd' };
        let id = format!(
            "{kind}{}.{}",
            message.key.get(..16).unwrap_or(message.key),
            BASE64_URL_SAFE_NO_PAD.encode(&to.chat)
        );
        let mut body = json!({
            "cardTemplateId": self.settings.or("card_template", TEMPLATE.to_owned()),
            "outTrackId": id,
            "cardData": self.card_data(message),
            "callbackType": "STREAM",
            "userIdType": 1,
            "imGroupOpenSpaceModel": {"supportForward": false},
            "imRobotOpenSpaceModel": {"supportForward": false},
        });
        if let Some((key, _)) = self.callback_route() {
            (body["callbackType"], body["callbackRouteKey"]) = ("HTTP".into(), key.into());
        }
        let (space, field, delivery) = match (route.group, route.staff) {
            (true, _) => {
                (format!("IM_GROUP.{}", to.chat), "imGroupOpenDeliverModel", json!({"robotCode": route.robot}))
            }
            (false, Some(staff)) => {
                (format!("IM_ROBOT.{staff}"), "imRobotOpenDeliverModel", json!({"spaceType": "IM_ROBOT"}))
            }
            (false, None) => return Err(SendError::Permanent("this person has no user id".into())),
        };
        (body["openSpaceId"], body[field]) = (format!("dtv1.card//{space}").into(), delivery);
        self.api.call(Method::POST, "card/instances/createAndDeliver", &body).await.map(|_| id)
    }

    pub(super) async fn stream_card(&self, id: &str, message: &Message<'_>, last: bool) -> Result<(), SendError> {
        let body = json!({
            "outTrackId": id, "guid": format!("{:032x}", fastrand::u128(..)), "key": self.variable(),
            "content": markup::markdown(message), "isFull": true, "isFinalize": last, "isError": false,
        });
        self.api.call(Method::PUT, "card/streaming", &body).await.map(drop)
    }

    pub(super) async fn update_card(&self, id: &str, message: &Message<'_>) -> Result<(), SendError> {
        let options = json!({"updateCardDataByKey": true});
        let body = json!({"outTrackId": id, "cardData": self.card_data(message), "cardUpdateOptions": options});
        self.api.call(Method::PUT, "card/instances", &body).await.map(drop)
    }
}

/// A press has no id, so `delivery`, the id or time of what brought it, stands in. `None` for another program's card.
pub(super) fn press(callback: &Value, delivery: &str) -> Option<Inbound> {
    let (card, user) = (callback["outTrackId"].text(), callback["userId"].given()?);
    let chat = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(card.split_once('.')?.1).ok()?).ok()?;
    let private = &callback["content"].inner()["cardPrivateData"];
    let parameters = private["params"].as_object().into_iter().flat_map(|parameters| parameters.values());
    let command = parameters.chain(private["actionIds"].items()).find_map(|value| value.text().strip_prefix(MARK));
    Some(Inbound {
        key: format!("{card}/{user}/{delivery}"),
        address: Address { chat, topic: None, route: None },
        in_group: !card.starts_with('d'),
        sender: Person { id: user.clone(), username: None, name: user },
        message_id: card.into(),
        content: command.map_or(Content::Unsupported, |command| Content::Press(command.into())),
        mentions_bot: true,
        ..Inbound::default()
    })
}
