/**
 * The git that runs on a task's clone. It runs inside a sandbox, because the agent can put anything into that tree, and
 * nothing that it prints is trusted. Values come in through the environment.
 */

export const EXIT_CONFLICT = 42;

const PRELUDE = `
set -euo pipefail
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c commit.gpgSign=false -c gc.auto=0 -c maintenance.auto=false "$@"; }
unfinished() { [ -d .git/rebase-merge ] || [ -d .git/rebase-apply ]; }
abort() { git rebase --abort 2>/dev/null || git merge --abort 2>/dev/null || true; rm -f .git/whr-busy; }
conflict() { echo "$1"; exit ${EXIT_CONFLICT}; }
conflicted() { git -c core.quotePath=false diff --name-only --diff-filter=U; }
`;

/** No other process is at work here, so a lock is stale, and so is a rebase or merge that one of these scripts began. */
const RECOVER = `
rm -f .git/index.lock .git/HEAD.lock ".git/refs/heads/$BRANCH.lock"
if [ -e .git/whr-busy ]; then abort; fi
`;

const COMMIT_LEFTOVERS = `
git add --all
if [ -e .git/MERGE_HEAD ] || ! git diff --cached --quiet; then
  if git merge-base --is-ancestor HEAD "$TARGET_SHA"; then subject=$TITLE; else subject="Follow up: $TITLE"; fi
  git commit --quiet --message "$subject"
fi
git checkout --quiet -B "$BRANCH"
`;

/** Takes a pack on stdin. */
export const CLONE = `${PRELUDE}
git init --quiet --initial-branch "$BRANCH"
git config user.name 'Workharbor agent'
git config user.email agent@whr.invalid
git index-pack --stdin >/dev/null
git update-ref "refs/remotes/origin/$TARGET" "$TARGET_SHA"
git reset --quiet --hard "$HEAD_SHA"
`;

/**
 * Takes a pack with the target's new commits on stdin, commits what is uncommitted and brings the work up to date.
 * Before the first push that is a rebase. After it the commits are frozen, and only a conflict calls for a merge.
 */
export const SETTLE = `${PRELUDE}${RECOVER}
git index-pack --stdin --fix-thin >/dev/null
git update-ref "refs/remotes/origin/$TARGET" "$TARGET_SHA"
if unfinished; then conflict 'A rebase is unfinished. Finish it with git rebase --continue, or abort it.'; fi
if [ -n "$(conflicted)" ]; then conflict "These files have unresolved conflicts. Resolve and git add them:
$(conflicted)"; fi
${COMMIT_LEFTOVERS}
if ! git merge-base --is-ancestor "$TARGET_SHA" HEAD && [ "$(git rev-parse HEAD)" != "$PUSHED_SHA" ]; then
  touch .git/whr-busy
  if [ -z "$PUSHED_SHA" ]; then verb=rebase; set -- rebase --quiet; else verb=merge; set -- merge --no-commit --no-ff; fi
  if ! said=$(git "$@" "$TARGET_SHA" 2>&1); then
    files=$(conflicted); abort
    [ -n "$files" ] || { echo "$said"; exit 1; }
    conflict "origin/$TARGET has moved. Run git $verb origin/$TARGET, resolve the conflicts in these files, and finish the $verb:
$files"
  fi
  if [ "$verb" = merge ] && [ -n "$MUST_CONTAIN_TARGET" ]; then git commit --quiet --message "Merge $TARGET into $BRANCH"; fi
  abort
fi
`;

/** Commits what is uncommitted, for a task that ends. */
export const WRAP_UP = `${PRELUDE}${RECOVER}
if unfinished; then git rebase --abort; fi
${COMMIT_LEFTOVERS}
`;

/** Prints the head if there is any commit that the supervisor does not have. */
export const NEW_HEAD = `${PRELUDE}
git rev-list --max-count=1 --topo-order HEAD --not "$TARGET_SHA" $PUSHED_SHA
`;

export const BUNDLE = `${PRELUDE}
git bundle create --quiet - HEAD --not "$TARGET_SHA" $PUSHED_SHA
`;

/** Takes a pack with the signed commits on stdin. Their files are the same, so only the branch moves. */
export const ADOPT = `${PRELUDE}
git index-pack --stdin --fix-thin >/dev/null
git reset --quiet --soft "$HEAD_SHA"
`;
