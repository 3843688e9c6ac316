# The Python programs that pinlatch runs in its sandboxes, as C strings.
programs = {}
foreach name : ['compile', 'indexes', 'project', 'relay', 'startup']
  text = import('fs').read(name + '.py')
  text = text.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  programs += {name.to_upper() + '_PY': '"' + text + '"'}
endforeach
configure_file(output: 'programs.h', configuration: programs)
