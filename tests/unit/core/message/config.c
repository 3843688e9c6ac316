#include "core/message/config.h"
#include "unit.h"

#define TEXT "{\"a\": [1]}"

static struct config_tree honest_tree(void)
{
    struct config_tree tree = { 0 };
    VEC_ADD(arena, &tree.nodes, { VALUE_TABLE, 0, .end = 10 });
    VEC_ADD(arena, &tree.nodes, { VALUE_LIST, 1, .key = STR("a"), .start = 1, 1, 6, 9 });
    VEC_ADD(arena, &tree.nodes, { VALUE_OTHER, 2, .start = 7, 7, 7, 8 });
    return tree;
}

static int build_with(struct config_node last)
{
    struct config_tree tree = honest_tree();
    struct value *root;
    VEC_ADD(arena, &tree.nodes, last);
    return config_tree_build(arena, STR(TEXT), &tree, &root, &err);
}

TEST(nodes_become_values_that_borrow_from_the_text)
{
    struct config_tree tree = honest_tree();
    struct value *root;
    assert_ok(config_tree_build(arena, STR(TEXT), &tree, &root, &err));
    assert_str(value_get(root, "a")->member, "\"a\": [1]");
    assert_str(value_get(root, "a")->items.at[0]->text, "1");
}

TEST(a_range_is_in_order_and_within_the_text)
{
    assert_ok(build_with((struct config_node){ .depth = 1, .start = 10, 10, 10, 10 }));
    assert_fails(build_with((struct config_node){ .depth = 1, .end = 11 }), "outside the text");
    assert_fails(build_with((struct config_node){ .depth = 1, .raw = 1 }), "outside the text");
    assert_fails(build_with((struct config_node){ .depth = 1, .last_key = 1 }), "outside the text");
    assert_fails(build_with((struct config_node){ .depth = 1, .start = 1 }), "outside the text");
}

TEST(a_tree_has_one_root_and_only_containers_hold_values)
{
    struct value *root;
    assert_ok(build_with((struct config_node){ .depth = 2 }));
    assert_fails(build_with((struct config_node){ .depth = 3 }), "no tree");
    assert_fails(build_with((struct config_node){ VALUE_TABLE, .depth = 0 }), "no tree");
    assert_fails(config_tree_build(arena, STR(""), &(struct config_tree){ 0 }, &root, &err),
                 "no tree");
}

TEST(a_tree_has_a_bounded_depth)
{
    struct config_tree tree = { 0 };
    struct value *root;
    for (size_t depth = 0; depth <= CONFIG_DEPTH_MAX; depth++)
        VEC_ADD(arena, &tree.nodes, { VALUE_TABLE, .depth = depth });
    assert_fails(config_tree_build(arena, STR(""), &tree, &root, &err), "no tree");
    tree.nodes.len--;
    assert_ok(config_tree_build(arena, STR(""), &tree, &root, &err));
}
