sources += files(
  'age.c',
  'command.c',
  'container.c',
  'credentials.c',
  'freeze.c',
  'image.c',
  'image_tree.c',
  'meant.c',
  'npm.c',
  'npm_age.c',
  'npm_repository.c',
  'npm_settings.c',
  'pypi.c',
  'pypi_age.c',
  'pypi_lock.c',
  'recipes.c',
  'registry_login.c',
  'repository.c',
  'repository_access.c',
  'shown.c',
  'uv.c',
  'uv_run.c',
  'wheel.c',
)

# recipes.json, as a C string.
recipes = import('fs').read('recipes.json')
recipes = recipes.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
configure_file(output: 'recipes_json.h', configuration: {'RECIPES_JSON': '"' + recipes + '"'})

# npm_times.cjs, likewise.
times = import('fs').read('npm_times.cjs')
times = times.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
configure_file(output: 'npm_times.h', configuration: {'NPM_TIMES_JS': '"' + times + '"'})
