// What a client waits for each time that it starts.
export const title = "start, list and stop";
export const against = "the server alone";
export const samples = 11;

export async function prepare(bench) {
    const server = bench.filesystemServer();
    const gated = await bench.gated(server);
    const visit = async (command) => {
        const session = await bench.open(command);
        await session.list();
        await session.close();
    };
    return { measured: () => visit(gated), baseline: () => visit(server.command) };
}
