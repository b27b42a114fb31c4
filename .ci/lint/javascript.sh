#!/usr/bin/env bash
# Lints every JavaScript file, and checks the types of those that are not tests.
set -euo pipefail
modules="$OUTSIDE/probe-example/node_modules"
export PATH="$modules/.bin:$OUTSIDE/node22/bin:$PATH"
patterns=('*.js' '*.mjs' '*.cjs' '*.d.cts')

git ls-files -z "${patterns[@]}" | xargs -0 oxlint --deny-warnings

# Imports resolve from a node_modules above the file, so the source is checked in a copy.
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
git ls-files -z "${patterns[@]}" '*package.json' ':!:tests/' | tar --null -T - -cf - | tar -xf - -C "$copy"
ln -s "$modules" "$copy/node_modules"
cat >"$copy/tsconfig.json" <<'JSON'
{
  "compilerOptions": {
    "allowJs": true, "checkJs": true, "strict": true, "noEmit": true, "skipLibCheck": true,
    "module": "nodenext", "target": "es2023", "types": ["node"]
  }
}
JSON
cd "$copy"
tsc
