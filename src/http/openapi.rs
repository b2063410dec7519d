//! The API's OpenAPI description. The handlers' types give the bodies, and this adds what all routes have in common.

use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, RefOr, Required, ResponseBuilder};
use utoipa::{OpenApi as _, PartialSchema};

use super::events::TurnState;
use super::problem::ErrorBody;

#[derive(utoipa::OpenApi)]
#[openapi(components(schemas(ErrorBody, TurnState)), security(("token" = [])))]
struct Common;

/// `routes` describes each route's own part.
pub fn describe(routes: OpenApi) -> OpenApi {
    let mut api = Common::openapi().merge_from(routes);
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", token);
    for (path, item) in &mut api.paths.paths {
        for operation in [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten() {
            complete(path, operation);
        }
    }
    api
}

fn complete(path: &str, operation: &mut Operation) {
    for name in path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}')) {
        let (schema, about) = match name {
            "id" => (String::schema(), Some("As `telegram:1001`. A `web:<name>` is made by its first message.")),
            "by" => (String::schema(), Some("`person`, `project` or `model`.")),
            "agent" => (String::schema(), Some("`claude` or `codex`.")),
            "seq" | "number" => (u64::schema(), None),
            _ => (String::schema(), None),
        };
        let parameter = ParameterBuilder::new().name(name).parameter_in(ParameterIn::Path).required(Required::True);
        operation
            .parameters
            .get_or_insert_default()
            .push(parameter.schema(Some(schema)).description(about).build().into());
    }
    operation.tags = None;
    // OpenAPI 3.1 wants a description for each.
    for (status, response) in &mut operation.responses.responses {
        if let RefOr::T(response) = response {
            response.description = if status == "200" { "It has succeeded." } else { "The probe fails." }.into();
        }
    }
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let problem = ResponseBuilder::new().description("It has failed.").content("application/json", problem).build();
    operation.responses.responses.insert("default".into(), problem.into());
}
