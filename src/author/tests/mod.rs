mod cases;
mod profiles;
