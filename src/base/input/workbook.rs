//! An Excel workbook, whose sheets are then read as CSV is.

use std::io::{Read, Seek};
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::files::{Input, MOST_UNPACKED_MB, damaged};
use crate::base::error::{Error, Result};

pub(super) const MAIN_PART: &str = "xl/workbook.xml";
/// Excel's own limits.
const MOST_ROWS: u32 = 1 << 20;
const MOST_COLUMNS: u32 = 1 << 14;

/// Hidden sheets are left out.
pub(super) fn each_sheet(
    path: &Path,
    bytes: impl Read + Seek,
    mut each: impl FnMut(Input) -> Result<()>,
) -> Result<()> {
    let mut workbook = Xlsx::new(bytes).map_err(|cause| damaged(path, cause))?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    for sheet in sheets {
        let mut cells = workbook.worksheet_cells_reader(&sheet.name).map_err(|cause| damaged(path, cause))?;
        let (mut csv, mut last) = (String::from("\"\""), None);
        while let Some(cell) = cells.next_cell().map_err(|cause| damaged(path, cause))? {
            let (at @ (row, column), text) = (cell.get_position(), text(cell.get_value()));
            if text.is_empty() {
                continue;
            }
            if Some(at) <= last || row >= MOST_ROWS || column >= MOST_COLUMNS {
                return Err(damaged(path, "a cell is out of place"));
            }
            let (last_row, last_column) = last.replace(at).unwrap_or((0, 0));
            csv += &"\n\"\"".repeat((row - last_row) as usize);
            match column - if row == last_row { last_column } else { 0 } {
                0 => csv.truncate(csv.len() - 2),
                gap => csv += &",".repeat(gap as usize),
            }
            csv += &format!("\"{}\"", text.replace('"', "\"\""));
            if csv.len() as u64 > MOST_UNPACKED_MB << 20 {
                return Err(Error::in_file(
                    path,
                    format!("a sheet is over the limit of {MOST_UNPACKED_MB} MB; save it as CSV"),
                ));
            }
        }
        if last.is_some() {
            each(Input::sheet(&path.join(&sheet.name), csv.into_bytes()))?;
        }
    }
    Ok(())
}

fn text(cell: &DataRef) -> String {
    match cell {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        // Excel keeps 15 digits, so a longer id has been rounded, and has to look it.
        DataRef::Float(number) if number.abs() >= 1e15 => format!("{number:E}").replace('E', "E+"),
        DataRef::Float(number) => number.to_string(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) if !(1.0..3e6).contains(&time.as_f64()) => {
            (time.as_f64() * 86_400.0).round().to_string()
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
        }
    }
}
