import type { Objects } from '../objects.ts';

/**
 * Goes as far as it can with deleting a workspace, and says whether all of it is gone. It keeps no state: a step that is
 * done answers true, even once its object is gone. Each object goes only after all that could still call it.
 */
export async function deleteWorkspace({ authority, directory, files, ledger }: Objects): Promise<boolean> {
  return (
    (await authority.haltAll({ type: 'workspace.delete' })) &&
    (await directory.deleteSessions()) &&
    (await authority.deleteAgents()) &&
    (await files.deleteForGood()) &&
    (await authority.deleteForGood()) &&
    (await directory.deleteForGood()) &&
    (await ledger.deleteForGood())
  );
}
