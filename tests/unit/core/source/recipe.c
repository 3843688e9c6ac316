#include "unit.h"

#include "core/source/recipe.h"

TEST(an_ingredient_suits_its_first_version_and_later_ones)
{
    struct ingredient ingredient = { .since = "1.10.2" };
    for (const char *const *version = WORDS("", "next", "1.10.2", "==1.11", "^2", ">=1.10.10");
         *version; version++)
        assert_true(ingredient_suits(&ingredient, *version));
    for (const char *const *version = WORDS("1.10.1", "==1.9.9", "~1.10", "1", "0.99.0-rc.1");
         *version; version++)
        assert_false(ingredient_suits(&ingredient, *version));
    assert_true(ingredient_suits(&(struct ingredient){ 0 }, "0.0.1"));
}

TEST(a_recipe_is_kept_under_the_name_that_its_registry_knows)
{
    const char *text = "{\"pypi:My_Shop.x\": {\"net\": \"a.example\"}, \"npm:@a/b_c\": {}}";
    struct json *object;
    recipe_list recipes = { 0 };
    assert_int_equal(json_read(arena, str_of(text), NULL, &object, &err), 0);
    assert_int_equal(recipes_read(arena, object, &recipes, &err), 0);
    assert_string_equal(recipes.at[0].package, "my-shop-x");
    assert_string_equal(recipes.at[0].grants[GRANT_NET].at[0].value, "a.example");
    assert_string_equal(recipes.at[1].package, "@a/b_c");
}
