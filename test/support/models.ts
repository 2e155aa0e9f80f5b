import { settingsSchema } from "../../src/config/schema.ts";
import { finish } from "../../src/targets/finish.ts";
import modelKind from "../../src/targets/model/target.ts";
import { FAKE_KEY } from "./fake.ts";

/** Settings and variables as a model target sees them, with no file read. */
export const configOf = (settings = {}, env = {}) => ({
  settings: settingsSchema.parse(settings),
  env,
  envOrigin: () => "the environment",
});

/** As `createTarget` makes one, but at once. */
export function modelTarget(spec, settings, env) {
  const parts = modelKind.create(spec, { name: spec.model, dir: ".", config: configOf(settings, env) });
  return { ...parts, call: async (request) => finish(await parts.call(request), request, true) };
}

/** A target for one provider of a running fake. */
export const targetOn = (fake, provider, spec = {}, settings = {}) =>
  modelTarget({ model: fake.model(provider), base_url: fake.baseUrl(provider), ...spec }, settings, {
    [`FRANCA_${provider.toUpperCase()}_API_KEY`]: FAKE_KEY,
  });

const signal = new AbortController().signal;

export const ask = (input = "hello", more = {}) => ({
  messages: typeof input === "string" ? [{ role: "user", content: input }] : input,
  case: { id: typeof input === "string" ? input : "case" },
  rep: 1,
  signal,
  ...more,
});

/** The error that a call ends in. */
export const failureOf = (promise) =>
  promise.then(
    (reply) => Promise.reject(new Error(`expected an error, got ${JSON.stringify(reply)}`)),
    (error) => error,
  );
