import init, { type Fit, StanModel, sample } from "stanlift";
import { call, type Handle } from "stanlift/core";

await init();
export const draws: Float64Array = new StanModel("", "{}").sample([], 1, 1, 42n);
export const fit: Fit = await sample({ code: "", data: { x: [[1, 2]], y: new Int32Array(2), pair: { 1: 0, 2: [1] } } });
export const model = call<Handle>("model", { code: "" });
// @ts-expect-error: there is no such option.
await sample({ code: "", drawz: 1 });
