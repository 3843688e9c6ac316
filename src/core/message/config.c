#include "core/message/config.h"

SHAPE(config_text, FIELD_BELOW(config_text, syntax, SYNTAX_TOML + 1), FIELD(config_text, text));
static SHAPE(config_node, FIELD_BELOW(config_node, type, VALUE_TABLE + 1),
             FIELD(config_node, depth), FIELD(config_node, line), FIELD(config_node, key),
             FIELD(config_node, text), FIELD(config_node, start), FIELD(config_node, last_key),
             FIELD(config_node, raw), FIELD(config_node, end));
SHAPE(config_tree, FIELD_NULLABLE(config_tree, fault),
      FIELD_VEC_OF(config_tree, nodes, config_node));

SHAPE(settings_text, FIELD(settings_text, text));
SHAPE(hook_settings, FIELD_NULLABLE(hook_settings, fault), FIELD_VEC(hook_settings, calls),
      FIELD_ARRAY(hook_settings, meets), FIELD_BELOW(hook_settings, hooks, HOOKS_OFF + 1),
      FIELD(hook_settings, only_managed));

SHAPE(plugin_text, FIELD(plugin_text, text));
SHAPE(plugin_manifest, FIELD(plugin_manifest, is_json), FIELD_NULLABLE(plugin_manifest, name),
      FIELD(plugin_manifest, skills));

static struct str kept(struct arena *arena, struct str text)
{
    return text.len ? str_copy(arena, text) : STR("");
}

int config_tree_build(struct arena *arena, struct str text, const struct config_tree *tree,
                      struct value **root, struct error *err)
{
    struct value *open[CONFIG_DEPTH_MAX] = { NULL }; /* the containers that may get more items */
    size_t depth = 0;
    if (!tree->nodes.len || tree->nodes.len > CONFIG_VALUES_MAX ||
        tree->nodes.at[0].type != VALUE_TABLE)
        return error_set(err, "our confined process sent no tree");
    EACH(node, tree->nodes) {
        if (node->depth > depth || node->depth >= CONFIG_DEPTH_MAX || (depth && !node->depth))
            return error_set(err, "our confined process sent no tree");
        if (node->start > node->last_key || node->last_key > node->raw || node->raw > node->end ||
            node->end > text.len)
            return error_set(err, "our confined process sent a range outside the text");
        struct value *parent = node->depth ? open[node->depth - 1] : NULL;
        struct value *value =
            value_add(arena, parent, node->type, kept(arena, node->key), node->line);
        value->member = str_from(str_head(text, node->end), node->start);
        value->key_at = str_from(text, node->last_key).ptr;
        value->raw = str_from(str_head(text, node->end), node->raw);
        value->text = node->type == VALUE_TEXT ? kept(arena, node->text) : value->raw;
        open[node->depth] = value;
        depth = node->depth + (node->type >= VALUE_LIST);
    }
    *root = open[0];
    return 0;
}
