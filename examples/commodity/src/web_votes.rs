//! Joins each user's votes for the site's colour and layout, and logs the counts.

use streams_core::prelude::*;

#[message(json)]
#[derive(Clone, Debug)]
pub struct ColorVote {
    username: String,
    color: String,
}

#[message(json)]
#[derive(Clone, Debug)]
pub struct LayoutVote {
    username: String,
    layout: String,
}

#[message(json)]
#[derive(Clone, Debug)]
pub struct Design {
    username: String,
    color: String,
    layout: String,
}

pub fn designs(
    colors: &Table<String, ColorVote>,
    layouts: &Table<String, LayoutVote>,
) -> Stream<String, Option<Design>> {
    let designs = colors.join("designs", layouts, |color, layout| Design {
        username: color.username.clone(),
        color: color.color.clone(),
        layout: layout.layout.clone(),
    });
    let by_color = designs.group_by(|_, design| design.color.clone()).count("color-votes");
    by_color.updates().for_each(|color, votes| info!(color, votes, "colour votes"));
    let by_layout = designs.group_by(|_, design| design.layout.clone()).count("layout-votes");
    by_layout.updates().for_each(|layout, votes| info!(layout, votes, "layout votes"));
    designs.to_stream()
}
