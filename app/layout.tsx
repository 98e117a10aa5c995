import type { Metadata, Viewport } from 'next';
import { connection } from 'next/server';
import type { ReactNode } from 'react';
import './globals.css';

export const metadata: Metadata = { icons: '/icon.svg', robots: { index: false } };
export const viewport: Viewport = { colorScheme: 'light dark' };

export default async function RootLayout({ children }: { children: ReactNode }) {
  // Each reply has its own CSP nonce, so no page can be rendered ahead of time.
  await connection();
  return (
    <html lang="en">
      <body>{children}</body>
    </html>
  );
}
