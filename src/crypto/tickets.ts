// A ticket is made and tagged as a device token is. Its own prefix keeps it from being taken for one anywhere.

export const asTicket = (token: string): string => token.replace(/^lh_device_/, 'lh_ticket_');

/** Anything but a ticket comes back as it is. */
export const fromTicket = (offered: string): string => offered.replace(/^lh_ticket_/, 'lh_device_');
