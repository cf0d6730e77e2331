export interface Source {
  code: string;
  data: string;
}

export interface Example extends Source {
  id: string;
  title: string;
}

const files = import.meta.glob<string>(["../examples/*", "../../examples/*.{stan,json}"], {
  query: "?raw",
  import: "default",
  eager: true,
});

/** A file among the playground's examples or the repository's. */
const file = (name: string): string => files[`../examples/${name}`] ?? files[`../../examples/${name}`] ?? "";

const example = (id: string, title: string, data = id): Example => ({
  id,
  title,
  code: file(`${id}.stan`),
  data: file(`${data}.json`),
});

export const examples: [Example, ...Example[]] = [
  example("line", "Drag a regression"),
  example("gaussian_process", "Drag a Gaussian process"),
  example("eight_schools", "Eight schools"),
  example("funnel", "A funnel, with warnings", "eight_schools"),
  example("logistic_regression", "Logistic regression"),
  example("normal_mixture", "A mixture of normals"),
  example("autoregression", "A forecast"),
  example("epidemic", "An epidemic’s ODE"),
  example("many_groups", "2,000 groups"),
  example("blank", "Your own model"),
];
