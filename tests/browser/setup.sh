# Sourced by the scripts beside it. Sets `here`, and installs the npm packages if they are missing.
here=$(dirname "${BASH_SOURCE[0]}")
[ -d "$here/node_modules" ] || (cd "$here" && npm ci --include=dev --no-audit --no-fund >&2)
