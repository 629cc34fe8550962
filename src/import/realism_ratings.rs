//! Reads a filled-in sheet from `realism --sheet`.

use std::path::Path;

use crate::analysis::{RealismSheet, SheetRatings};
use crate::base::error::{Error, Result};
use crate::base::input::{Table, fold};

/// A row with no rating is passed over.
pub(crate) fn read_realism_ratings(path: &Path, ratings: &mut SheetRatings) -> Result<()> {
    let mut rated = 0;
    Table::each(path, &["item", RealismSheet::RATING], |table| read_sheet(table, ratings).map(|more| rated += more))?;
    if rated == 0 {
        return Err(Error::in_file(path, "holds no rating; fill in the `realism` column"));
    }
    Ok(())
}

/// Gives the number of ratings.
fn read_sheet(table: Table, ratings: &mut SheetRatings) -> Result<usize> {
    let [item, realism] = [table.required("item")?, table.required(RealismSheet::RATING)?];
    let sign_columns = RealismSheet::SIGNS.map(|sign| (sign, table.column(sign)));
    let mut rated = 0;
    for row in table {
        let row = row?;
        let written = row.get(realism);
        if ["", "na"].contains(&fold(written).as_str()) {
            continue;
        }
        let number = written.replace(',', ".").parse::<f64>().ok();
        let Some(rating) = (1..=5).find(|&point| Some(f64::from(point)) == number) else {
            return Err(row.place.error(format!("`{written}` is no rating; give a whole number from 1 to 5")));
        };
        let mut signs = [false; RealismSheet::SIGNS.len()];
        for (is_seen, (sign, column)) in signs.iter_mut().zip(sign_columns) {
            *is_seen = match column.map_or("", |column| row.get(column)).to_lowercase().as_str() {
                "x" | "y" | "yes" | "1" | "true" => true,
                "" | "n" | "no" | "0" | "false" => false,
                other => return Err(row.place.error(format!("`{other}` under `{sign}`; write x, or leave it empty"))),
            };
        }
        ratings.rate(&row.get(item).to_lowercase(), rating, signs);
        rated += 1;
    }
    Ok(rated)
}
