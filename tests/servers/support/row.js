// Shorthands for rows.

const row = (registry) => (name, release, rest) => {
    const [, packageName, version] = release.match(/^(.+)@(.+)$/);
    return { name, registry, package: packageName, version, ...rest };
};

/** Both take the row's name, PACKAGE@VERSION, and the rest of the row. */
export const npm = row("npm");
export const pypi = row("pypi");

/** An entry for a client's config. No word of `line` has a space in it. */
export function entry(line, env) {
    const [command, ...args] = line.split(" ");
    return { command, args, env };
}
