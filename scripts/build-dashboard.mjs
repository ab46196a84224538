import { mkdir } from 'node:fs/promises';

export async function buildDashboard() {
  await mkdir('dist/dashboard', { recursive: true });
}
