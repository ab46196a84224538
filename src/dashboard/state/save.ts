/** Long enough for the browser to have begun saving. */
const KEPT_MS = 60_000;

/** Hands something to the browser as a download. */
export function save(name: string, content: Blob): void {
  const link = Object.assign(document.createElement('a'), {
    download: name,
    href: URL.createObjectURL(content),
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEPT_MS);
}
