#!/usr/bin/env bash
# osv-scanner: an independent reader of advisories, run offline.
conda_install osv-scanner osv-scanner=2.2.2
