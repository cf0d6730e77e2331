import { element } from "./dom";

/** Unlike `File.text`, a `FileReader` honours the byte-order mark of the UTF-16 that PowerShell writes. */
export function readText(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error(`${file.name} could not be read: ${reader.error?.message}`));
    reader.readAsText(file);
  });
}

export function download(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
