import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  build: { outDir: "../target/web/playground", emptyOutDir: true },
  worker: { format: "es" },
  // The package and some examples lie outside this folder.
  server: { fs: { allow: [".."] } },
});
