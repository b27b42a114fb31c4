#!/usr/bin/env bash
# A real OpenID provider to log in at. service.sh installs the browser.
rm -rf "$OUTSIDE/login"
npm install --prefix "$OUTSIDE/login" --ignore-scripts --no-audit --no-fund --loglevel error --save-exact \
  oidc-provider@9.16.1
