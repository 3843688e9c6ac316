- id: pinlatch
  name: pinlatch
  description: Checks that pinned code is unchanged, skills are pinned and MCP servers are wrapped.
  entry: pinlatch check --static
  language: system
  pass_filenames: false
  always_run: true
