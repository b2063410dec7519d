//! QR codes, for a terminal and for the page.

use qrcode::render::unicode::Dense1x2;
use qrcode::{Color, EcLevel, QrCode};

fn code(link: &str) -> Option<QrCode> {
    QrCode::with_error_correction_level(link, EcLevel::L).ok()
}

/// Empty if the link is too long for one.
pub fn for_a_terminal(link: &str) -> String {
    let lines = code(link).map(|code| code.render::<Dense1x2>().build()).unwrap_or_default();
    // A scanner wants dark on light, whatever the terminal's colours.
    lines.lines().map(|line| format!("\x1b[30;107m{line}\x1b[0m\n")).collect()
}

/// Its width, and its dark squares as an SVG path.
pub fn as_path(link: &str) -> Option<(usize, String)> {
    let code = code(link)?;
    let dark = code.to_colors().into_iter().enumerate().filter(|(_, colour)| *colour == Color::Dark);
    Some((code.width(), dark.map(|(at, _)| format!("M{} {}h1v1h-1z", at % code.width(), at / code.width())).collect()))
}
